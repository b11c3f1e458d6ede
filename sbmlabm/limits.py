"""The stated limits on input, each far above real use. docs/limits.md lists them."""

from dataclasses import dataclass

from sbmlabm.errors import ModelError


@dataclass(frozen=True)
class Limit:
    most: int
    what: str
    remedy: str

    def check(self, found: float) -> None:
        if found > self.most:
            raise self.exceeded()

    def exceeded(self) -> ModelError:
        return ModelError(f"This is past the limit of {self.most:,} {self.what}. {self.remedy}")


FILE_BYTES = Limit(2_000_000, "bytes in a model file", "Move cell models and initial tables to files of their own.")
FILE_DEPTH = Limit(20, "levels of nesting in a model file", "Check the indentation and the brackets.")
FILE_VALUES = Limit(100_000, "values in a model file, with aliases expanded", "Move long lists of agents to a table.")
EXPRESSION_TOKENS = Limit(2_000, "names, numbers and operators in an expression", "Move parts of it to the cell model.")
EXPRESSION_DEPTH = Limit(100, "levels of nesting in an expression", "Move parts of it to the cell model.")
KERNEL_STATEMENTS = Limit(2_000, "statements in a kernel", "Use copy or split to pass on many values at once.")
RULE_AGENTS = Limit(
    1_000, "agents on one side of a rule", "Keep large numbers of like particles as a species or trait."
)
RECORDING_TIMES = Limit(1_000_000, "recording times", "Record less often.")
AT_TIMES = Limit(1_000_000, "times in `at`", "Use a longer interval, or a `rate`.")
SWEEP_POINTS = Limit(1_000_000, "combinations in a sweep", "Sweep fewer values, or divide the job.")
RUNS = Limit(100_000_000, "runs in a job (replicates times combinations)", "Divide the job.")
TABLE_BYTES = Limit(
    1_000_000_000, "bytes in an initial table's file, unpacked", "Draw the values with `count` and `set`."
)
TABLE_VALUES = Limit(100_000_000, "values in an initial table", "Draw the values with `count` and `set`.")
CURVE_POINTS = Limit(10_000_000, "points in a curve", "Average or thin the measurements.")
SITES = Limit(100_000_000, "sites in a space", "Use a smaller space, or a coarser lattice.")
PLACED_TYPES = Limit(4_000, "agent types in a space", "Tell agents apart by a trait.")
EDGES = Limit(
    30_000_000, "edges in a network", "Use a smaller network. For groups in which all meet, use `where: here`."
)

MODEL_BYTES = Limit(100_000_000, "bytes of SBML, unpacked and with submodels written out", "Use a smaller model.")
ARCHIVE_BYTES = Limit(1_000_000_000, "bytes in an archive, unpacked", "Unpack it, and give the model's own file.")
ARCHIVE_FILES = Limit(10_000, "files in an archive", "Unpack it, and give the model's own file.")
NESTING = Limit(2_000, "levels of nesting in XML or in an Antimony formula", "Split the formula into several rules.")
MATH_OPERANDS = Limit(
    10_000, "operands of a MathML operator and those around it", "Split the formula into several rules."
)
ANTIMONY_CHARACTERS = Limit(2_000_000, "characters of Antimony, with submodels written out", "Give the model as SBML.")
ANTIMONY_OPERATORS = Limit(5_000, "operators in an Antimony formula", "Split the formula into several rules.")
SUBMODELS = Limit(10_000, "submodels, with those inside others", "Make the repeated parts agents.")
SUBMODEL_DEPTH = Limit(20, "levels of submodels, or of files that refer to each other", "Join some of the levels.")
BALANCES = Limit(30, "fast reactions and implicit algebraic rules that depend on each other", "Set fast to false.")
RULES_AT_START = Limit(6, "implicit algebraic rules that initial values read", "Give those values as numbers.")
CALL_DEPTH = Limit(50, "levels of functions that call each other", "Write some of them as rules.")
FUNCTION_TERMS = Limit(20_000, "terms in a function, with those that it calls written out", "Write parts as rules.")
CALLED_TERMS = Limit(2_000_000, "terms in all calls of functions, written out", "Write repeated calls as rules.")
LENGTH = 1e100  # in continuous space, and its inverse, so that squares of distances are ordinary numbers
