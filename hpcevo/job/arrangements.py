"""Which generator fills each slot and which slots get the seed, for each row of a job's table."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from hpcevo.core.errors import InputError, choose, within
from hpcevo.core.factors import Arrangement
from hpcevo.core.files import JobFiles
from hpcevo.generators import Generator, make_generator
from hpcevo.job.schema import Generators


def generator_identity(generator: Generator) -> str:
    """All that its values depend on."""
    return json.dumps([generator.name, generator.revision, generator.options], sort_keys=True)


def most_arrangements(table: Generators, slots: Sequence[str]) -> int:
    """A bound on their number that takes no work to find."""
    varied = len(slots) if isinstance(table.slots, str) else len(table.slots)
    return max(1, len(table.vary) * (varied + table.together) + len(table.combinations))


class Arranger:
    """Reads a job's `[generators]` table, for algorithms that have these slots."""

    def __init__(
        self, table: Generators, slots: Sequence[Sequence[str]], files: JobFiles, notes: list[str]
    ) -> None:
        self._table = table
        self._slots_by_algorithm = slots
        self._known_slots = tuple(dict.fromkeys(slot for own in slots for slot in own))
        self._slots: tuple[str, ...] = ()
        """Those of the algorithm that is being arranged."""
        self._files = files
        self._by_identity: dict[str, str] = {}
        self._by_label: dict[str, str] = {}
        self.generators: dict[str, Generator] = {}
        self._notes = notes
        with within("baseline"):
            self.baseline = self._add(table.baseline)
        with within("vary"):
            self._vary = [self._add(entry) for entry in table.vary]

    def _add(self, entry: Any) -> str:
        """Register a generator, and return the label that results show for it."""
        if not isinstance(entry, str | dict):
            raise InputError(f"a generator is a name or a table, not {entry!r:.80}")
        generator = make_generator(entry, self._files)
        identity = generator_identity(generator)
        known = self._by_label.get(generator.label.casefold())
        if known not in (None, identity):
            raise InputError(f"two generators have the label {generator.label!r}; give one its own `label`")
        self._by_label[generator.label.casefold()] = identity
        label = self._by_identity.setdefault(identity, generator.label)
        if label != generator.label and not known:
            self._notes.append(
                f"The generator {generator.label!r} equals {label!r}, and runs under that label."
            )
        self.generators.setdefault(label, generator)
        return label

    def _find(self, entry: Any) -> str:
        """Like `_add`, but a name may also be the label of an earlier generator."""
        if isinstance(entry, str) and entry.casefold() in self._by_label:
            return self._by_identity[self._by_label[entry.casefold()]]
        return self._add(entry)

    def _choose_slots(self, names: Any) -> tuple[str, ...]:
        listed = [names] if isinstance(names, str) else names
        if not isinstance(listed, list | tuple):
            raise InputError(f'should be "all", a slot or a list of slots, not {names!r:.80}')
        chosen = {choose(str(name), [*self._known_slots, "all"], "slot") for name in listed}
        return tuple(slot for slot in self._slots if slot in chosen or "all" in chosen)

    def _arrange(self, changes: Mapping[str, str], seeded: tuple[str, ...]) -> Arrangement:
        labels = {slot: changes.get(slot, self.baseline) for slot in self._slots}
        # Seeded slots come first, so that rows which differ only in them are told apart.
        shown = [] if seeded == self._slots else list(seeded)
        shown += [slot for slot in self._slots if labels[slot] != self.baseline and slot not in shown]
        if not shown:
            name = "all" if self._table.seeding == "varied" and self._table.together else "baseline"
            return Arrangement(name, self.baseline, labels, seeded)
        if seeded == self._slots and len(shown) > 1 and len(set(labels.values())) == 1:
            return Arrangement("all", labels[shown[0]], labels, seeded)
        return Arrangement("+".join(shown), "+".join(labels[slot] for slot in shown), labels, seeded)

    def _combination(self, table: Mapping[str, Any]) -> Iterator[Arrangement]:
        given = {choose(key, [*self._known_slots, "seeded"], "slot"): entry for key, entry in table.items()}
        if len(given) < len(table):
            raise InputError("a slot is given twice")
        wanted = given.pop("seeded", None)
        if not given and wanted is None:
            raise InputError("a combination names no slot")
        if not any(given.keys() <= set(own) for own in self._slots_by_algorithm):
            raise InputError(f"no algorithm has all of the slots {', '.join(given)}")
        if not given.keys() <= set(self._slots):
            return
        changes = {}
        for slot, entry in given.items():
            with within(slot):
                changes[slot] = self._find(entry)
        seeded = self._slots
        if self._table.seeding == "varied":
            with within("seeded"):
                seeded = self._choose_slots(list(changes) if wanted is None else wanted)
                if wanted in ([], ()):
                    raise InputError("the list is empty, so every seed would give the same run")
            if not seeded:
                return
            # It can be compared only with rows that are seeded alike, and `vary` makes none of those.
            yield self._arrange({}, seeded)
            yield from (self._arrange({slot: label}, seeded) for slot, label in changes.items())
        elif wanted is not None:
            raise InputError('seeded: it needs seeding = "varied"; otherwise every slot gets the seed')
        yield self._arrange(changes, seeded)

    def _rows(self) -> Iterator[Arrangement]:
        table = self._table
        with within("slots"):
            varied = self._choose_slots(table.slots)
        if table.vary and not (table.slots or table.together or table.combinations):
            raise InputError("slots: the list is empty, so nothing would use `vary`")
        if table.together and not table.vary:
            raise InputError("together: it needs generators in `vary`")
        if table.slots == "all" and not table.vary:
            varied = ()
        if table.seeding == "all" or not (varied or table.combinations):
            yield self._arrange({}, self._slots)
        for slot in varied:
            seeded = (slot,) if table.seeding == "varied" else self._slots
            yield from (self._arrange({slot: label}, seeded) for label in [self.baseline, *self._vary])
        for label in [self.baseline, *self._vary] if table.together else ():
            yield self._arrange(dict.fromkeys(self._slots, label), self._slots)
        for combination in table.combinations:
            with within("combinations"):
                yield from self._combination(combination)

    def arrangements(self, slots: Sequence[str]) -> list[Arrangement]:
        """An algorithm's distinct ones, each baseline before those that are compared with it."""
        self._slots = tuple(slots)
        rows = list(self._rows()) or [self._arrange({}, self._slots)]
        return list({(*row.labels.values(), row.seeded): row for row in rows}.values())
