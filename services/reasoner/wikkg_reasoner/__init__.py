"""DELFT: answers with an entity, by a graph network whose edges are sentences."""
