-- A shop with one lamp left.
CREATE TABLE products (
    id    int PRIMARY KEY,
    name  text NOT NULL,
    stock int NOT NULL
);

CREATE TABLE orders (
    id      bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    product int NOT NULL REFERENCES products,
    buyer   text NOT NULL
);

INSERT INTO products VALUES (1, 'lamp', 1);
