"""A PyTerrier experiment. Start `wikkg serve` on the home of `wikkg demo` first."""

import sys

import pandas as pd
import pyterrier as pt

from wikkg import Client
from wikkg.adapters.pyterrier import WikKGRetriever

topics = pd.DataFrame({"qid": ["1", "2"], "query": ["Who designed the Mini?", "Eric Blair"]})
qrels = pd.DataFrame({"qid": ["1", "2"], "docno": ["mini", "orwell"], "label": 1})
with Client(*sys.argv[1:]) as client:
    systems = [WikKGRetriever(client, channels=["bm25"], expand=False), WikKGRetriever(client)]
    print(pt.Experiment(systems, topics, qrels, ["recip_rank"], names=["BM25", "WikKG"]))
