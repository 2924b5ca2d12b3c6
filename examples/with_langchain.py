"""WikKG as a LangChain retriever. Start `wikkg serve` on the home of `wikkg demo` first."""

import sys

from wikkg import Client
from wikkg.adapters.langchain import WikKGRetriever

with Client(*sys.argv[1:]) as client:
    retriever = WikKGRetriever(client=client, collection="default", k=2)
    for passage in retriever.invoke("Who designed the Mini?"):
        print(passage.metadata["document_id"], passage.page_content)
