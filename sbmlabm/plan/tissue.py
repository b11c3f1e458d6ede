"""What is solved for all sites at once: the terms that sites add up, and each type's equations for them."""

from collections.abc import Callable, Collection, Mapping, Sequence

from sbmlabm.errors import ModelError
from sbmlabm.expressions.calculus import gradients, is_differentiable
from sbmlabm.expressions.hazards import write_out
from sbmlabm.expressions.roots import rooted
from sbmlabm.expressions.steps import is_smooth
from sbmlabm.expressions.tree import ZERO, Expr, substitution, sym, symbols_of
from sbmlabm.native.agent_types import Stepper
from sbmlabm.plan.courses import SINCE, Courses, Store, coefficients_of
from sbmlabm.plan.fields import Media
from sbmlabm.plan.geography import Total
from sbmlabm.plan.leaps import may_leap
from sbmlabm.plan.motion import Motion
from sbmlabm.plan.symbols import NOW


def seen(course: int) -> Expr:
    """The present value of a course, in the tissue's equations."""
    return sym(f"@seen:{course}")


def _is_linear(term: Expr, motion: Motion) -> bool:
    moving = term.symbols & motion.moving
    if NOW in moving or not (is_smooth(term, moving) and is_differentiable(term)):
        return False
    return motion.is_steady(gradients([term], moving)[0].values())


class Layer:
    """One type's part. `terms` are by their places in the tissue, and `courses` are those that it stores."""

    def __init__(self, motion: Motion, terms: Mapping[int, Expr], courses: Sequence[int], media: Media) -> None:
        self.motion, self.terms, self.courses = motion, terms, courses
        self.tallies = {name: store for name, store in media.tallies[motion.type.name].items() if name in motion.drift}
        self.sampled = [place for place, term in terms.items() if not motion.rough.isdisjoint(term.symbols)]
        self._refuse_unfit_terms(media)
        is_simple = not (motion.delays.pasts or motion.balances or motion.leaping or motion.signals)
        is_read = bool(terms or self.tallies)
        self.adopts = is_read and bool(courses) and motion.stepper is Stepper.ODE and is_simple
        self.adopts &= motion.tallies == [name for name in motion.tallies if name in self.tallies]
        self.is_plain = self.adopts and not (motion.events or motion.jumps or motion.switches)
        adopted = motion.solved if self.adopts else []
        needed = motion.sources([*symbols_of(terms.values()), *self.tallies, *adopted])
        values = {name: ZERO for course in courses for name in coefficients_of(course)}
        at_present = substitution(values | {coefficients_of(course)[0]: seen(course) for course in courses})
        names = dict.fromkeys([*adopted, *(name for name in motion.drift if name in needed)])
        self.rates = {name: at_present(rooted(motion.radicand)(motion.drift[name])) for name in names}
        # Solving for the integral of any other term makes the steps short enough for a polynomial to follow it.
        self.gauges = {f"@gauge:{place}": place for place, term in terms.items() if not _is_linear(term, motion)}
        self.rates |= {name: terms[place] for name, place in self.gauges.items()}
        if self.is_plain:  # its courses come with its piece
            motion.bound_to_path |= {SINCE}

    def _refuse_unfit_terms(self, media: Media) -> None:
        motion, read, name = self.motion, symbols_of(self.terms.values()), self.motion.type.name
        with motion.type.blame():
            if noisy := sorted(motion.rough.intersection(store.species for store in media.stores_of(name).values())):
                raise ModelError(
                    f"Cells or diffusion move {name}.{noisy[0]} continuously, and cannot while "
                    "`noise`, `langevin` or `adaptive` moves its type."
                )
            if self.sampled and (not motion.noise or any(may_leap(jump, motion.type) for jump in motion.jumps)):
                raise ModelError(
                    f"Other agents follow {name}.{min(read & motion.rough)} at their sites, and cannot while its type "
                    "leaps over jumps. Use `gillespie` or `langevin` in place of `adaptive`."
                )
            if SINCE in read:
                raise moving_input(motion.type.name)


def moving_input(agent_type: str) -> ModelError:
    return ModelError(
        f"A local aggregate reads an input or a shared species of {agent_type} that changes continuously. "
        "Sum the value that it comes from instead."
    )


class Tissue:
    """`term_of` gives a sum's term in the bare variables of its type, and `stored` are each type's courses."""

    def __init__(
        self,
        courses: Courses,
        media: Media,
        motions: Mapping[str, Motion],
        stored: Mapping[str, Sequence[int]],
        term_of: Callable[[Total], Expr],
    ) -> None:
        self.terms: list[tuple[str, Expr]] = []
        self.sums = {
            course: (self._place(total.type or "", write_out(term_of(total))), total.is_near)
            for course, total in enumerate(courses.all)
            if isinstance(total, Total)
        }
        self.stores = {course: store for course, store in enumerate(courses.all) if isinstance(store, Store)}
        self.amounts = {store: self._place(store.medium, sym(store.species)) for store in self.stores.values()}
        self.layers: dict[str, Layer] = {}
        for name, motion in motions.items():
            terms = {place: term for place, (owner, term) in enumerate(self.terms) if owner == name}
            if terms or stored[name]:
                self.layers[name] = Layer(motion, terms, stored[name], media)
        self.sampled = {place for layer in self.layers.values() for place in layer.sampled}
        for layer in self.layers.values():
            with layer.motion.type.blame():
                self.refuse_sampled(symbols_of(event.trigger for event in layer.motion.events.values()))

    def refuse_sampled(self, read: Collection[str]) -> None:
        """For what a condition reads. It would miss the crossings between two samples, and so come late."""
        for course, (place, _) in self.sums.items():
            if place in self.sampled and coefficients_of(course)[0] in read:
                raise ModelError(
                    f"A condition cannot follow what noise moves in other agents, here in {self.terms[place][0]}. "
                    "Use a `rate`, or set the condition on a variable that follows the input."
                )

    def _place(self, agent_type: str, term: Expr) -> int:
        self.terms += [(agent_type, term)] * ((agent_type, term) not in self.terms)
        return self.terms.index((agent_type, term))
