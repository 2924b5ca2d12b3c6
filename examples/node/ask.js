// Asks a gateway a question, through a client generated from proto/. In this folder:
//
//   npm install
//   python ../../scripts/protos.py --image schema.binpb && buf generate schema.binpb
//   node ask.js http://127.0.0.1:50051 "Who designed the Mini?"
import { createClient } from "@connectrpc/connect";
import { createGrpcTransport } from "@connectrpc/connect-node";
import { GatewayService } from "./gen/wikkg/v1/gateway_pb.js";

const [baseUrl, question] = process.argv.slice(2);
const key = process.env.WIKKG_API_KEY;
const gateway = createClient(GatewayService, createGrpcTransport({ baseUrl }));

const reply = await gateway.ask(
  { collection: "default", question },
  { headers: key ? { authorization: `Bearer ${key}` } : {} },
);
console.log(reply.abstained ? "No answer." : reply.answer);
for (const { documentId, text, start, end } of reply.citations) {
  // Offsets count code points, and JavaScript's strings do not.
  console.log(`${documentId}: ${[...text].slice(start, end).join("")}`);
}
