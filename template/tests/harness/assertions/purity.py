"""Finding what in a transform's module reads, writes or reaches the platform."""

import ast
import re
from collections.abc import Iterator
from pathlib import Path

EXEMPTION = re.compile(r"^# impure: \S", re.MULTILINE)
ATTRIBUTES = r"(read|write)(Stream|To)?|mergeInto|catalog|sparkSession|sparkContext|dbutils"
CALLS = r"open|table|checkpoint|create\w*TempView|getOrCreate|(read|write)_(text|bytes|csv)"
IMPORTS = r"lakehouse|jobs|dbutils|databricks|delta|SparkSession|os|pathlib|subprocess|requests"
TAKE_EXPRESSIONS = ("where", "filter", "expr", "selectExpr")
SUBQUERY = re.compile(r"(?i)\(\s*SELECT\b")
# Stands for each {name} that spark.sql() fills with a frame, a column or a value.
ARGUMENT = "an_argument"
# Functions that stand where a table would, and read none.
GENERATORS = re.compile(r"(?i)(range|stack|(pos)?explode\w*|inline\w*)\(")


def impurities(code: str, package: Path | None = None) -> list[str]:
    """`package` is the folder below which the module's .sql files lie."""
    if EXEMPTION.search(code):
        return []
    module = Module(ast.parse(code), package)
    found = {*module.forbidden_names(), *module.tables_in_sql()}
    return [f"line {line}: {what}" for line, what in sorted(found)]


class Module:
    def __init__(self, tree: ast.Module, package: Path | None) -> None:
        self.nodes = list(ast.walk(tree))
        self.parents = {child: node for node in self.nodes for child in ast.iter_child_nodes(node)}
        self.queries = [n for n in self.nodes if isinstance(n, ast.Call) and _called(n) == "sql"]
        self.sql_files = {
            (node.lineno, file)
            for node in self.nodes
            if package and isinstance(node, ast.Constant) and str(node.value).endswith(".sql")
            for file in package.rglob("*.sql")
            # The end of a name that is put together, as in f"{name}.sql", may be any such file's.
            if file.name == Path(str(node.value)).name
            or (not self._is_whole(node) and file.name.endswith(str(node.value)))
        }

    def forbidden_names(self) -> Iterator[tuple[int, str]]:
        for node in self.nodes:
            match node:
                case ast.Attribute(attr="sparkSession") | ast.Name(id="spark") if self._is_for_sql(
                    node
                ):
                    pass
                case ast.Attribute(attr=name) if re.fullmatch(ATTRIBUTES, name):
                    yield node.lineno, name
                case ast.Name(id="dbutils" | "spark" as name):
                    yield node.lineno, name
                case ast.Call() if re.fullmatch(CALLS, name := _called(node)):
                    if name != "read_text" or not self._is_packaged_sql(node):
                        yield node.lineno, name
                case ast.alias(name=name) | ast.ImportFrom(module=str(name)):
                    allowed = ["pathlib"] * bool(self.sql_files) + ["SparkSession"] * bool(
                        self.queries
                    )
                    for part in name.split("."):
                        if re.fullmatch(IMPORTS, part) and part not in allowed:
                            yield node.lineno, part

    def tables_in_sql(self) -> Iterator[tuple[int, str]]:
        for line, file in self.sql_files:
            yield from ((line, f"{file.name} {why}") for why in _reach(file.read_text("utf-8-sig")))
        for node in self.nodes:  # A subquery in a filter or an expression reads a table too.
            if isinstance(node, ast.Call) and _called(node) in TAKE_EXPRESSIONS:
                texts = [str(text.value) for text in node.args if isinstance(text, ast.Constant)]
                for text in filter(SUBQUERY.search, texts):
                    yield from ((node.lineno, f"SQL {why}") for why in _reach(f"SELECT {text}"))
        for call in self.queries:
            given = [*call.args, *[word.value for word in call.keywords if word.arg == "sqlQuery"]]
            for source in self._sources(given[0]) if given else [call]:
                if isinstance(source, ast.Constant):
                    yield from ((call.lineno, f"SQL {why}") for why in _reach(str(source.value)))
                elif not self._is_packaged_sql(source):
                    yield call.lineno, "SQL that is neither plain text nor a packaged .sql file"

    def _is_whole(self, text: ast.Constant) -> bool:
        parent = self.parents[text]
        is_sum = isinstance(parent, ast.BinOp) and isinstance(parent.op, ast.Add)
        return not (is_sum or isinstance(parent, ast.JoinedStr) or text.value == ".sql")

    def _is_for_sql(self, session: ast.AST) -> bool:
        """As in `spark = df.sparkSession` and `spark.sql(...)`."""
        match self.parents[session]:
            case ast.Attribute(attr="sql") as method:
                return self.parents[method] in self.queries
            case ast.Assign(targets=[ast.Name(id="spark")]):
                return bool(self.queries)
        return False

    def _is_packaged_sql(self, node: ast.AST) -> bool:
        """Whether it reads a file that is found from the package, not from the working folder."""
        if not self.sql_files or _called(node) != "read_text":
            return False
        path = [source for name in ast.walk(node) for source in self._sources(name)]
        words = " ".join(map(ast.unparse, path))
        packages = {ast.unparse(part) for part in path if _called(part) == "files"}
        names = [name for name in re.findall(r"'([^']*\.\w+)'", words) if name not in str(packages)]
        is_anchored = bool(packages) or "__file__" in words
        return is_anchored and all(name.endswith(".sql") for name in names)

    def _is_parameter(self, name: ast.Name) -> bool:
        scope: ast.AST = name
        while scope in self.parents:
            scope = self.parents[scope]
            if isinstance(scope, ast.FunctionDef):
                return any(getattr(part, "arg", None) == name.id for part in ast.walk(scope.args))
        return False

    def _sources(self, node: ast.AST, seen: tuple[str, ...] = ()) -> list[ast.AST]:
        """What the module assigns to a name or returns from a function, or else the node itself."""
        name = node.id if isinstance(node, ast.Name) else _called(node)
        values: list[ast.AST] = []
        if isinstance(node, ast.Name) and self._is_parameter(node):
            return [node]
        for other in self.nodes if name not in seen else ():
            match other:
                case ast.Assign([ast.Name(id=target)], value) | ast.AnnAssign(
                    ast.Name(id=target), _, ast.expr() as value
                ) if target == name:
                    values.append(value)
                case ast.AugAssign(ast.Name(id=target)) if target == name:
                    values.append(other)
                case ast.FunctionDef(name=function) if function == name and isinstance(
                    node, ast.Call
                ):
                    values += [
                        n.value for n in ast.walk(other) if isinstance(n, ast.Return) and n.value
                    ]
        return [s for value in values for s in self._sources(value, (*seen, name))] or [node]


def _called(node: ast.AST) -> str:
    match node:
        case ast.Call(ast.Attribute(attr=name) | ast.Name(name)):
            return name
    return ""


def _reach(sql: str) -> Iterator[str]:
    """How the SQL reaches past its arguments."""
    import sqlglot  # Here, as only a project with SQL in its transforms needs it.
    from sqlglot import expressions
    from sqlglot.optimizer.scope import traverse_scope

    try:
        statements = sqlglot.parse(re.sub(r"(?<!\{)\{[\w.\[\]]+\}", ARGUMENT, sql), "databricks")
    except sqlglot.errors.SqlglotError as error:
        yield f"cannot be checked: {str(error).splitlines()[0]}"
        return
    for statement in filter(None, statements):
        if not isinstance(statement, expressions.Query):
            yield "is not a query"
            continue
        for scope in traverse_scope(statement):
            for source in scope.sources.values():
                if isinstance(source, expressions.Table):
                    name = ".".join(part.sql("databricks") for part in source.parts)
                    if name != ARGUMENT and not GENERATORS.match(name):
                        yield f"names the table {name}"
