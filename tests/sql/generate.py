"""Random rows, and random statements that mean the same to shoal and to DuckDB."""

from datetime import datetime, timedelta

WORDS = [
    "pay",
    "Pay",
    "view",
    "a b",
    "",
    " x ",
    "50%",
    "a_b",
    "a*b?",
    "o'k",
    "退款",
    "申请退款了",
    "\\",
]
PATTERNS = ["%a%", "p__", "%", "", "a_b", "%退款%", "%!%", "a!_b", "a*%", "_", "%view", "%\\%"]
REGEXES = ["[pP]ay", ".*a.*", "退.", "(pay|view).*", "a.b.?"]
COLUMNS = {
    "id": ("integer", "INTEGER"),
    "n": ("integer", "BIGINT"),
    "big": ("long", "BIGINT"),
    "x": ("double", "DOUBLE"),
    "f": ("float", "DOUBLE"),
    "k": ("keyword", "VARCHAR"),
    "w": ("wildcard", "VARCHAR"),
    "t": ("text", "VARCHAR"),
    "tk": ("text", "VARCHAR"),
    "b": ("boolean", "BOOLEAN"),
    "d": ("date", "TIMESTAMP"),
    "late": ("double", "DOUBLE"),
}
PROPERTIES = {name: {"type": type} for name, (type, _) in COLUMNS.items()}
# Some of its values are too long for the sub-field.
PROPERTIES["tk"] |= {"fields": {"raw": {"type": "keyword", "ignore_above": 4}}}
# What DuckDB needs to read Elasticsearch's spellings.
DUCKDB_SETUP = """
    SET integer_division = true;
    SET default_null_order = 'nulls_last_on_asc_first_on_desc';
    CREATE MACRO iif(c, a, b) AS CASE WHEN c THEN a ELSE b END;
    CREATE MACRO locate(part, whole) AS strpos(whole, part);
    CREATE MACRO day_of_year(d) AS dayofyear(d);
    CREATE MACRO iso_day_of_week(d) AS isodow(d);
    CREATE MACRO iso_week_of_year(d) AS week(d);
    CREATE MACRO percentile(x, p) AS quantile_cont(x, p / 100.0);
"""


def moment(rng):
    return datetime(2023, 12, 25) + timedelta(hours=7 * rng.randrange(300))


def row(rng, id):
    """Fractions are quarters, so that their sums are exact."""
    values = {
        "n": rng.randint(-4, 6),
        "big": rng.choice([1, -1, 3]) * 10 ** rng.choice([0, 1, 10]),
        "x": rng.randint(-12, 20) / 4,
        "f": rng.randint(-4, 8) / 4,
        "b": rng.random() < 0.5,
        "d": moment(rng),
        "late": rng.randint(0, 8) / 4,
        **{name: rng.choice(WORDS) for name in ("k", "w", "t", "tk")},
    }
    return {"id": id} | {
        name: value if rng.random() < 0.8 else None for name, value in values.items()
    }


def quoted(text):
    return "'" + text.replace("'", "''") + "'"


FIELDS = {
    "whole": ["n", "n", "id", "big"],
    "fraction": ["x", "f", "late"],
    "text": ["k", "k", "w", "t", "tk"],
    "date": ["d"],
    "truth": ["b"],
}
FORMS = {
    "whole": """
        ({whole} + {whole}); ({whole} - {whole}); (n * {whole}); ({whole} / NULLIF({whole}, 0));
        ({whole} % 3); (- {whole}); ABS({whole}); SIGN({fraction}); CHAR_LENGTH({text});
        LOCATE('a', {text}); YEAR({date}); MONTH({date}); HOUR({date}); QUARTER({date});
        EXTRACT(DAY FROM {date}); DAY_OF_YEAR({date}); ISO_DAY_OF_WEEK({date});
        ISO_WEEK_OF_YEAR({date}); DATE_DIFF('day', {date}, {date}); CAST({truth} AS INTEGER);
        DATE_DIFF('month', {date}, {date}); CAST(FLOOR({fraction}) AS BIGINT)""",
    "fraction": """
        ({fraction} + {whole}); ({fraction} - {fraction}); (f * {fraction}); ({fraction} / 2);
        ABS({fraction}); ROUND({fraction}); CAST({whole} AS DOUBLE);
        COALESCE({fraction}, {whole}); IIF({truth}, {whole}, {fraction})""",
    "text": """
        UCASE({text}); LCASE({text}); TRIM({text}); ({text} || {text}); CONCAT({text}, {text});
        LEFT({text}, 2); RIGHT({text}, 1); SUBSTRING({text}, 2, 3); REPLACE({text}, 'a', 'oo');
        REPEAT({text}, 2); CAST({whole} AS VARCHAR); MONTHNAME({date}); DAYNAME({date})""",
    "date": """
        ({date} + INTERVAL 3 DAYS); ({date} - INTERVAL 1 MONTH); ({date} + INTERVAL '90' MINUTES);
        DATE_TRUNC('month', {date}); DATE_TRUNC('week', {date}); CAST({date} AS DATE)""",
    "truth": """
        ({truth} AND {truth}); ({truth} OR {truth}); (NOT {truth}); ({truth} AND {truth});
        ({truth} OR {truth}); (NOT {truth}); STARTS_WITH({text}, 'p'); ({truth} IS NOT TRUE)""",
}
FOR_ANY_KIND = [
    "COALESCE({it}, {it})",
    "NULLIF({it}, {it})",
    "GREATEST({it}, {it})",
    "CASE WHEN {truth} THEN {it} END",
    "CASE WHEN {truth} THEN {it} WHEN {truth} THEN NULL ELSE {it} END",
    "CASE {whole} WHEN 1 THEN {it} ELSE {it} END",
]
ORDERED = ["whole", "fraction", "text", "date"]


class Statements:
    """Each `?` is written «n», for the nth of `values`, until `render`."""

    def __init__(self, rng):
        self.rng, self.values = rng, []

    def constant(self, kind, parameters):
        rng = self.rng
        value = {
            "whole": rng.choice([rng.randint(-3, 6), rng.randint(-3, 6), 10**10]),
            "fraction": rng.randint(-6, 12) / 4,
            "text": rng.choice(WORDS),
            "date": moment(rng),
            "truth": rng.random() < 0.5,
        }[kind]
        if parameters and rng.random() < 0.3:
            self.values.append(value)
            return f"«{len(self.values) - 1}»"
        return spelled(value)

    def expression(self, kind, depth, parameters=True):
        rng = self.rng

        class Operands(dict):
            def __missing__(_, name):
                name = kind if name == "it" else name
                return self.expression(name, rng.randrange(depth), parameters)

        if kind == "truth" and rng.random() < (0.5 if depth else 0.9):
            return self.test(depth, parameters)
        if depth == 0:
            return (
                rng.choice(FIELDS[kind]) if rng.random() < 0.8 else self.constant(kind, parameters)
            )
        forms = FOR_ANY_KIND if rng.random() < 0.3 else FORMS[kind].split(";")
        return rng.choice(forms).strip().format_map(Operands())

    def test(self, depth, parameters):
        rng = self.rng
        kind, no = rng.choice([*ORDERED, "text"]), rng.choice(["", "NOT "])
        value = self.expression(kind, max(0, depth - 1), parameters)

        def other():
            like = rng.choice(ORDERED[:2]) if kind in ORDERED[:2] else kind
            return "NULL" if rng.random() < 0.07 else self.constant(like, parameters)

        sign = rng.choice(["=", "<>", "<", "<=", ">", ">="])
        forms = [
            f"{value} {sign} {other()}",
            f"{other()} {sign} {value}",
            f"{value} {sign} {self.expression(kind, 0, parameters)}",
            f"{value} {no}IN ({other()}, {other()}, {other()})",
            f"{value} {no}BETWEEN {other()} AND {other()}",
            f"{value} IS {no}NULL",
            f"{value} IS {no}DISTINCT FROM {other()}",
        ]
        if kind == "text":
            forms += 2 * [f"{value} {no}LIKE {quoted(rng.choice(PATTERNS))} ESCAPE '!'"]
            forms += 2 * [f"{value} {no}RLIKE {quoted(rng.choice(REGEXES))}"]
        return f"({rng.choice(forms)})"

    def any(self, parameters=True):
        return self.expression(self.rng.choice(list(FIELDS)), self.rng.randrange(3), parameters)

    def aggregate(self):
        """One whose value is a number, and exact."""
        number = self.expression(self.rng.choice(ORDERED[:2]), self.rng.randrange(3), False)
        return self.rng.choice([
            "COUNT(*)",
            f"COUNT({self.any(False)})",
            f"COUNT(DISTINCT {self.any(False)})",
            f"SUM({number})",
            f"MIN({number})",
            f"(MAX({number}) - COUNT(*))",
            f"COALESCE(SUM({number}) FILTER (WHERE {self.expression('truth', 1, False)}), -1)",
        ])  # fmt: skip

    def select(self):
        """Its order is total, so that the rows can be compared one by one."""
        rng = self.rng
        where = f" WHERE {self.expression('truth', rng.randrange(4))}" * (rng.random() < 0.8)
        shape, rest = rng.choice(["rows", "rows", "distinct", "groups", "groups", "total"]), ""
        keys = [self.any(False) for _ in range(rng.randint(1, 2))] * (shape != "total")
        items, last = keys, list(range(1, len(keys) + 1))
        if shape == "rows":
            items, last = [*keys, self.any(), "id"], ["id"]
        elif shape != "distinct":
            items = [*keys, self.aggregate(), self.aggregate()]
            rest = f" GROUP BY {', '.join(map(str, last))}" * bool(keys)
            if rng.random() < 0.4:
                rest += f" HAVING {self.aggregate()} > {self.constant('whole', True)}"
        first = rng.sample(range(1, len(items) + 1), rng.randint(0, 1))
        endings = ["", " DESC", " NULLS FIRST", " DESC NULLS LAST"]
        if order := [f"{key}{rng.choice(endings)}" for key in (*first, *last)]:
            rest += f" ORDER BY {', '.join(order)}"
        if shape in ("groups", "total"):
            number = self.expression(rng.choice(ORDERED[:2]), 1, False)
            inexact = [f"AVG({number})", f"PERCENTILE({number}, 25)", "STDDEV_POP(x)"]
            items += [rng.choice(inexact), f"MAX({self.any(False)})"]
        if rng.random() < 0.3:
            rest += f" LIMIT {rng.randrange(30)}" + f" OFFSET {rng.randrange(9)}" * rng.randrange(2)
        return (
            f"SELECT {'DISTINCT ' * (shape == 'distinct')}{', '.join(items)} FROM src{where}{rest}"
        )

    def render(self, statement):
        """For shoal the text and its parameters, and for DuckDB a text with none."""
        pieces = statement.replace("»", "«").split("«")
        values = [self.values[int(number)] for number in pieces[1::2]]
        ours = "?".join(pieces[::2])
        pieces[1::2] = map(spelled, values)
        return ours, values, "".join(pieces).replace("RLIKE", "SIMILAR TO")


def spelled(value):
    if isinstance(value, datetime):
        return f"TIMESTAMP '{value}'"
    if isinstance(value, str):
        return quoted(value)
    if isinstance(value, bool):
        return str(value)
    # DuckDB would make a narrow integer or a decimal of it, and GROUP BY a position.
    return f"CAST({value} AS {'DOUBLE' if isinstance(value, float) else 'BIGINT'})"
