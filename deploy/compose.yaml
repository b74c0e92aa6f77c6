# Three nodes on one machine, with clients on ports 5433 to 5435 and metrics on 9433 to 9435:
#
#   TXDB_PASSWORD=secret docker compose -f deploy/compose.yaml up --build --wait db1 db2 db3
name: txdb

x-environment: &environment
  TXDB_PASSWORD: ${TXDB_PASSWORD:?set TXDB_PASSWORD to the password of postgres}
  TXDB_ALLOW_PLAINTEXT: "true" # the ports are published on loopback only
  TXDB_SHARDS: "3"
  TXDB_PEERS: db1:7433,db2:7433,db3:7433
  TXDB_PEER_CA: /certs/ca.pem
  TXDB_METRICS: 0.0.0.0:9433

x-node: &node
  build: ..
  restart: on-failure
  # A node drains for 5 s, and then passes on what it leads.
  stop_grace_period: 30s
  depends_on:
    certs:
      condition: service_completed_successfully
  healthcheck:
    # The image has no curl.
    test:
      - CMD
      - bash
      - -c
      - exec 3<>/dev/tcp/127.0.0.1/9433 && printf 'GET /healthz HTTP/1.0\r\n\r\n' >&3 && head -1 <&3 | grep -q ' 200 '
    interval: 5s
    timeout: 3s
    start_period: 30s

services:
  # Runs once, in the build stage because that has openssl. 999 is the nodes' user.
  certs:
    build:
      context: ..
      target: build
    command: [sh, -c, "deploy/peer-certs.sh /certs db1 db2 db3 && chown -R 999 /certs"]
    volumes: ["certs:/certs"]

  db1:
    <<: *node
    environment:
      <<: *environment
      TXDB_PEER_LISTEN: db1:7433
      TXDB_PEER_CERT: /certs/db1.pem
      TXDB_PEER_KEY: /certs/db1-key.pem
    ports: ["127.0.0.1:5433:5433", "127.0.0.1:9433:9433"]
    volumes: ["db1:/var/lib/txdb", "certs:/certs:ro"]

  db2:
    <<: *node
    environment:
      <<: *environment
      TXDB_PEER_LISTEN: db2:7433
      TXDB_PEER_CERT: /certs/db2.pem
      TXDB_PEER_KEY: /certs/db2-key.pem
    ports: ["127.0.0.1:5434:5433", "127.0.0.1:9434:9433"]
    volumes: ["db2:/var/lib/txdb", "certs:/certs:ro"]

  db3:
    <<: *node
    environment:
      <<: *environment
      TXDB_PEER_LISTEN: db3:7433
      TXDB_PEER_CERT: /certs/db3.pem
      TXDB_PEER_KEY: /certs/db3-key.pem
    ports: ["127.0.0.1:5435:5433", "127.0.0.1:9435:9433"]
    volumes: ["db3:/var/lib/txdb", "certs:/certs:ro"]

volumes:
  certs:
  db1:
  db2:
  db3:
