"""From pairs to groups."""

from collections.abc import Iterable, Mapping, Sequence

from irisdex.core.duplicates import Pair


def clusters(pairs: Iterable[Pair], copies: Mapping[str, Sequence[str]] = {}) -> list[list[str]]:
    """Each is a biconnected part of the graph, so one bad member that matches two groups cannot join them.

    Such a member goes with the larger. `copies` gives the members that another stands for: a bad image is no better
    for being there twice.
    """
    import networkx  # Slow to import, and seldom needed.

    graph: networkx.Graph[str] = networkx.Graph()
    graph.add_weighted_edges_from((pair.first, pair.second, pair.score) for pair in pairs)

    def weight(edges: Sequence[tuple[str, str]]) -> float:
        return sum(1 + float(graph.edges[edge]["weight"]) for edge in edges)

    groups, placed = [], set[str]()
    for edges in sorted(networkx.biconnected_component_edges(graph), key=weight, reverse=True):
        if len(members := {member for edge in edges for member in edge} - placed) > 1:
            groups.append(sorted(members))
            placed |= members
    groups += [[member] for member in copies if member not in placed]
    whole = (sorted(each for member in group for each in (member, *copies.get(member, ()))) for group in groups)
    return sorted(whole, key=lambda group: (-len(group), group))
