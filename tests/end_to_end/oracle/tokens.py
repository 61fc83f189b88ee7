"""Reads one line of .tile text, evaluating its integer expressions on the way."""

import operator
import re

TOKEN = re.compile(r"\w+|<-|->|[=!<>]=|&&|\|\||\S")

# Loosest first. All group to the left as in C, so Python's chained comparisons would misread `k == 0 == 0`.
OPERATORS = [
    {"||": lambda left, right: bool(left or right)},
    {"&&": lambda left, right: bool(left and right)},
    {"==": operator.eq, "!=": operator.ne},
    {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge},
    {"+": operator.add, "-": operator.sub},
    {"*": operator.mul, "/": operator.floordiv, "%": operator.mod},
]
FUNCTIONS = {
    "min": min,
    "max": max,
    "ceil_div": lambda top, bottom: -(-top // bottom),
    "select": lambda condition, yes, no: yes if condition else no,
}


def split(line):
    return TOKEN.findall(line.partition("#")[0])


class Cursor:
    def __init__(self, tokens, variables):
        self.rest = list(tokens)
        self.variables = variables

    def peek(self):
        return self.rest[0] if self.rest else None

    def take(self):
        return self.rest.pop(0)

    def accept(self, token):
        return self.peek() == token and bool(self.take())

    def expect(self, token):
        if not self.accept(token):
            raise SyntaxError(f"expected {token!r} before {' '.join(self.rest)!r}")

    def number(self, level=0):
        if level == len(OPERATORS):
            return self._term()
        value = self.number(level + 1)
        while self.peek() in OPERATORS[level]:
            apply = OPERATORS[level][self.take()]
            value = int(apply(value, self.number(level + 1)))
        return value

    def numbers(self, opening="[", closing="]"):
        self.expect(opening)
        values = [self.number()]
        while self.accept(","):
            values.append(self.number())
        self.expect(closing)
        return values

    def _term(self):
        if self.peek() == "(":
            return self.numbers("(", ")")[0]
        token = self.take()
        if token == "-":
            return -self._term()
        if token in FUNCTIONS:
            return FUNCTIONS[token](*self.numbers("(", ")"))
        return int(token) if token.isdigit() else self.variables[token]
