"""The graph of orderings, closed by listing for each instruction every one that must finish before it starts."""

from collections import defaultdict, deque

from .instructions import SCALAR

NEVER = object()  # stands for a set or a flip that the program lacks
FLIPS = 3


def nth(items, n):
    return items[n] if n < len(items) else NEVER


def issue_edges(instructions):
    """A pipe runs in order, nothing is issued past a blocked scalar unit, and `barrier all` drains every pipe."""
    latest = defaultdict(dict)
    edges = {}
    for each in instructions:
        pipes = latest[each.core]
        drains = each.opcode == "barrier" and each.pipe == SCALAR
        edges[each] = [last for pipe, last in pipes.items() if drains or pipe in (each.pipe, SCALAR)]
        pipes[each.pipe] = each
    return edges


def unit_flag_edges(instructions):
    """A full bit is flipped by the cube and the fixpipe in turn, so counting flips tells which one is awaited."""
    flips = defaultdict(list)
    awaited = []
    for each in instructions:
        for unit in each.units:
            own = flips[each.core, unit, each.opcode]
            if each.opcode == "fixpipe":
                awaited.append((each, (each.core, unit, "mmad"), len(own)))
            elif own:
                awaited.append((each, (each.core, unit, "fixpipe"), len(own) - 1))
            if each.unit_flag == FLIPS:
                own.append(each)
    edges = defaultdict(set)
    for each, flipper, n in awaited:
        edges[each].add(nth(flips[flipper], n))
    return edges


def senders(receiver, scope, cores):
    """The cores that must all set a cross flag for the receiver's counter to go up by one."""
    if scope == "all":
        return [core for core in cores if core.is_cube == receiver.is_cube]
    if scope == "group":
        return [core for core in cores if core.block == receiver.block and core.is_cube != receiver.is_cube]
    raise SyntaxError(f"the oracle does not know the scope {scope!r}")


def cross_edges(instructions):
    cores = {each.core for each in instructions}
    sets, waits, scopes = defaultdict(list), defaultdict(list), {}
    for each in instructions:
        if each.opcode == "cross_set":
            sets[each.core, each.flag].append(each)
            assert scopes.setdefault(each.flag, each.scope) == each.scope, "one id in two scopes has no fixed order"
        elif each.opcode == "cross_wait":
            waits[each.core, each.flag].append(each)
    edges = {}
    for (receiver, flag), queue in waits.items():
        sources = senders(receiver, scopes[flag], cores) if flag in scopes else []
        for n, wait in enumerate(queue):
            edges[wait] = [nth(sets[source, flag], n) for source in sources] or [NEVER]
    return edges


class Ordering:
    """`before` lacks the instructions that can never run. `matches` holds (set, wait) for each set that is taken."""

    def __init__(self, instructions):
        self.before = {}
        self.matches = []
        self._issue = issue_edges(instructions)
        self._unit = unit_flag_edges(instructions)
        self._cross = cross_edges(instructions)
        self._raised = defaultdict(deque)
        pipes = defaultdict(deque)
        for each in instructions:
            pipes[each.core, each.pipe].append(each)
        placed = None
        while placed != len(self.before):
            placed = len(self.before)
            for queue in pipes.values():
                while queue and self._place(queue[0]):
                    queue.popleft()

    def _place(self, each):
        crossing = self._cross.get(each, ())
        parents = [*self._issue[each], *self._unit.get(each, ()), *crossing]
        if not all(parent in self.before for parent in parents):
            return False
        before = set(parents).union(*(self.before[parent] for parent in parents))
        taken = list(crossing)
        if each.opcode == "set_flag":
            self._raised[each.core, each.flag].append(each)
        elif each.opcode == "wait_flag":
            raised = self._raised[each.core, each.flag]
            if not raised:
                return False
            taken.append(raised.popleft())
            # A flag is one bit, so a further set that is certain to precede this wait is lost in it.
            while raised and raised[0] in before:
                taken.append(raised.popleft())
            before.update(taken, self.before[taken[0]])
        self.matches += [(setter, each) for setter in taken]
        self.before[each] = before
        return True
