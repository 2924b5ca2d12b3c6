"""WikKG as a LlamaIndex retriever. Start `wikkg serve` on the home of `wikkg demo` first."""

import sys

from wikkg import Client
from wikkg.adapters.llamaindex import WikKGRetriever

with Client(*sys.argv[1:]) as client:
    retriever = WikKGRetriever(client, collection="default", top_k=2)
    for passage in retriever.retrieve("Who designed the Mini?"):
        print(passage.metadata["document_id"], passage.text)
