import ast
from pathlib import Path

ROOT = Path(__file__).parents[2]
HTTP = {"fastapi", "starlette", "uvicorn", "httpx", "http"}
SQL = {"sqlalchemy", "alembic", "psycopg", "sqlite3", "dbos"}


def imported_by(package):
    nodes = [node for file in (ROOT / package).rglob("*.py") for node in ast.walk(ast.parse(file.read_text()))]
    modules = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    modules += [node.module for node in nodes if isinstance(node, ast.ImportFrom) and not node.level]
    return {module.partition(".")[0] for module in modules}


def test_the_science_knows_nothing_of_the_service():
    imported = imported_by("models")
    assert "numpy" in imported
    assert not imported & {"app", "cellfix", *HTTP, *SQL}


def test_the_client_needs_neither_the_service_nor_the_science():
    imported = imported_by("cellfix")
    assert "httpx" in imported
    assert not imported & {"app", "models"}
