"""The graph of orderings between the starts and the ends of instructions, closed by listing each event's whole past."""

from collections import defaultdict, deque
from itertools import pairwise

from .instructions import SCALAR

NEVER = object()  # stands for a set or a flip that the program lacks
START, END = "start", "end"
FLIPS = 3


def nth(items, n):
    return items[n] if n < len(items) else NEVER


# Each of these gives edges as (earlier instruction, its event, later instruction, its event).


def issue_edges(instructions):
    """A pipe's instructions start in order and end in order, but overlap. None is issued past the scalar unit's."""
    latest = defaultdict(dict)
    for each in instructions:
        for pipe, last in latest[each.core].items():
            drained = each.opcode == "barrier" and each.pipe in (pipe, SCALAR)
            if drained or pipe == SCALAR:
                yield last, END, each, START
            elif pipe == each.pipe:
                yield last, START, each, START
                yield last, END, each, END
        latest[each.core][each.pipe] = each


def unit_flag_edges(instructions):
    """A full bit is flipped by the cube and the fixpipe in turn, so counting flips tells which one is awaited."""
    flips = defaultdict(list)
    awaited = []
    for each in instructions:
        for unit in each.units:
            own = flips[each.owner, unit, each.opcode]
            if each.opcode == "fixpipe":
                awaited.append((each, (each.owner, unit, "mmad"), len(own)))
            elif own:
                awaited.append((each, (each.owner, unit, "fixpipe"), len(own) - 1))
            if each.unit_flag == FLIPS:
                own.append(each)
    for each, flipper, n in awaited:
        yield nth(flips[flipper], n), START, each, START
        # A store ends after the product that it drains. A product may end while the last store is still on its way.
        if each.opcode == "fixpipe":
            yield nth(flips[flipper], n), END, each, END


def token_edges(instructions):
    releases = defaultdict(list)
    for each in instructions:
        if each.awaits_releases:
            yield from ((release, END, each, START) for release in releases[each.owner, each.flag])
        if each.opcode == "release_buffer":
            releases[each.owner, each.flag].append(each)


def cross_queues(instructions):
    """The sets of each (scope, (sender, id)), and the waits on each (scope, receiver, id), both in program order."""
    sets, waits = defaultdict(list), defaultdict(list)
    for each in instructions:
        if each.opcode == "cross_set":
            sets[each.scope, (each.core, each.flag)].append(each)
    for each in instructions:
        if each.opcode == "cross_wait":
            scopes = [scope for scope, senders in each.senders.items() if any((scope, x) in sets for x in senders)]
            assert len(scopes) <= 1, "one id in two scopes has no fixed order"
            waits[scopes[0] if scopes else None, each.core, each.flag].append(each)
    return sets, waits


def cross_matches(sets, waits):
    """The nth wait on a counter takes the nth set of each sender."""
    for (scope, _, _), queue in waits.items():
        for n, wait in enumerate(queue):
            setters = [nth(sets.get((scope, sender), ()), n) for sender in wait.senders.get(scope, ())]
            yield from ((setter, wait) for setter in setters or [NEVER])


class Ordering:
    """`run` lacks the instructions that can never run. `matches` holds (set, wait) for each set that is taken."""

    def __init__(self, instructions):
        self.run = set()
        self._cross_sets, self._cross_waits = cross_queues(instructions)
        matches = list(cross_matches(self._cross_sets, self._cross_waits))
        self.matches = [(setter, wait) for setter, wait in matches if setter is not NEVER]
        # A set of events is an integer, with a bit for each.
        events = [(each, event) for each in instructions for event in (START, END)]
        self._bit = {event: 1 << place for place, event in enumerate(events)}
        self._past = {}
        self._parents = defaultdict(list)
        for edges in (issue_edges(instructions), unit_flag_edges(instructions), token_edges(instructions)):
            for earlier, its_event, later, event in edges:
                self._parents[later, event].append((earlier, its_event))
        self._cross_setters = defaultdict(list)
        for setter, wait in matches:
            self._cross_setters[wait].append(setter)
        self._raised = defaultdict(deque)
        pipes = defaultdict(deque)
        for each in instructions:
            pipes[each.core, each.pipe].append(each)
        placed = None
        while placed != len(self.run):
            placed = len(self.run)
            for queue in pipes.values():
                while queue and self._place(queue[0]):
                    queue.popleft()

    def precedes(self, first, its_event, second):
        """Whether that event of the first is certain to come before the second starts."""
        return bool(self._past[second, START] & self._bit[first, its_event])

    def counter_is_contested(self):
        """Whether two pipes of a core can set one cross flag, or wait for one, in either order.

        Timing then says which set a wait takes, and the matches in program order are only one of the outcomes.
        """
        return any(
            self._can_overtake(earlier, later, event)
            for queues, event in ((self._cross_sets, END), (self._cross_waits, START))
            for queue in queues.values()
            for earlier, later in pairwise(queue)
        )

    def _can_overtake(self, earlier, later, event):
        if not self._is_reached(later):
            return False
        past = self._past_of((later, START)) | self._past_of((later, event))
        return not past & self._bit[earlier, event]

    def _is_reached(self, each):
        return all(parent in self.run for event in (START, END) for parent, _ in self._parents[each, event])

    def _past_of(self, event):
        past = self._bit[event]
        for parent in self._parents[event]:
            past |= self._past[parent]
        return past

    def _place(self, each):
        setters = self._cross_setters.get(each, ())
        if not self._is_reached(each) or not self.run.issuperset(setters):
            return False
        past = self._past_of((each, START))
        for setter in setters:
            past |= self._past[setter, END]
        if each.opcode == "set_flag":
            self._raised[each.owner, each.flag].append(each)
        elif each.opcode == "wait_flag":
            raised = self._raised[each.owner, each.flag]
            if not raised:
                return False
            taken = [raised.popleft()]
            # A flag is one bit, so a further set that is certain to precede this wait is lost in it.
            while raised and past & self._bit[raised[0], END]:
                taken.append(raised.popleft())
            past |= self._past[taken[0], END]
            self.matches += [(setter, each) for setter in taken]
        self._past[each, START] = past
        self._past[each, END] = past | self._past_of((each, END))
        self.run.add(each)
        return True
