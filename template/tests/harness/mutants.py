"""The changes that `pytest --mutate` makes. Add your own."""

import re

# Most of cosmic-ray's swaps, such as + for <<, only make Spark code crash.
OPERATORS = re.compile(
    r"core/(?!Replace(Binary|Comparison)Operator|Variable).*"
    r"|.*_(Add_Sub|Sub_Add|Mul_Div|Div_Mul|BitAnd_BitOr|BitOr_BitAnd|Is_IsNot|IsNot_Is)"
    r"|.*_(Eq_NotEq|NotEq_Eq|Gt_GtE?|GtE_Gt|Lt_LtE|LtE_Lt|GtE?_Lt|LtE?_Gt)"
)
# Each wrong call must still run, or any test at all would notice it.
FUNCTIONS = r"(?:(?<=\b[Ff])|(?<=\bsf)|(?<=\bfunctions))"
SPARK_BUGS = {
    rf"(?!{FUNCTIONS})\.(where|filter)\(": '.where("true" or ',
    r"\.(distinct|dropDuplicates)\(\)": '.select("*")',
    r"\.eqNullSafe\(": ".__eq__(",
    r"\.desc(?=[_(])": ".asc",
    r"\.asc(?=[_(])": ".desc",
    r"\.(row_number|dense_rank)\(": ".rank(",
    r"\.lead\(": ".lag(",
    r"\.lag\(": ".lead(",
    rf"{FUNCTIONS}\.sum\(": ".sum_distinct(",
    r"\.min\(": ".max(",
    r"\.max\(": ".min(",
    r"\.count_?[dD]istinct\(": ".count(",
    r"""["'](left|right|full)(_?outer)?["']""": '"inner"',
    r"""["']inner["']""": '"left"',
    r"""["']decimal\(\d+, ?\d+\)["']""": '"double"',
}
