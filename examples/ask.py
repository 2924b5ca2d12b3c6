"""Index two documents and ask about them. Start `wikkg serve`, then run this."""

import sys

from wikkg import Client, document

documents = [
    document("leave", "Staff get 28 days of paid leave a year.", metadata={"year": 2026}),
    document("leave-old", "Staff get 25 days of paid leave a year.", metadata={"year": 2019}),
]
with Client(*sys.argv[1:]) as client:
    for failure in client.ingest(documents, collection="handbook"):
        print(f"{failure.id}: {failure.error}")
    reply = client.ask(
        "How much leave do staff get?", collection="handbook", filters={"year": 2026}
    )
    print(reply.answer)
    for citation in reply.citations:
        print(f"{citation.document_id}: {citation.text[citation.start : citation.end]}")
