"""A web shop: POST /buy/NAME orders the lamp. It can sell the last one twice, unless it is run with --fixed.

It needs psycopg 3, and listens on $PORT.
"""

import os
import sys
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import psycopg
from psycopg.rows import TupleRow

LAMP = 1
FIXED = "--fixed" in sys.argv


def buy(db: psycopg.Connection[TupleRow], buyer: str) -> tuple[HTTPStatus, str]:
    if FIXED:
        rows = db.execute("SELECT stock FROM products WHERE id = %s FOR UPDATE", [LAMP])
    else:
        rows = db.execute("SELECT stock FROM products WHERE id = %s", [LAMP])
    [(stock,)] = rows
    if stock < 1:
        return HTTPStatus.CONFLICT, "sold out"
    db.execute("UPDATE products SET stock = stock - 1 WHERE id = %s", [LAMP])
    [(order,)] = db.execute("INSERT INTO orders (product, buyer) VALUES (%s, %s) RETURNING id", [LAMP, buyer])
    return HTTPStatus.CREATED, f"order {order}"


class Shop(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        with psycopg.connect(os.environ["DATABASE_URL"]) as db:  # commits at the end
            status, answer = buy(db, self.path.removeprefix("/buy/"))
        self.send_response(status)
        self.send_header("Content-Type", "text/plain")
        self.end_headers()
        self.wfile.write(f"{answer}\n".encode())


if __name__ == "__main__":
    ThreadingHTTPServer(("127.0.0.1", int(os.environ.get("PORT", "8000"))), Shop).serve_forever()
