"""Follows entities from the query to passages, and from the best passages to others.

A passage that the query names gains a bonus. One that a better passage leads to scores what that
one does, less the cost of the link. Both come from small networks over features that hold for any
collection, so the ranking is a shortest-path problem, and a hop never overtakes its own start.
"""

from wikkg_retriever.ranking.hops.paths import prepare

__all__ = ["prepare"]
