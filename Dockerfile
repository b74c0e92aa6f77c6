FROM golang:1.26-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN make build

FROM debian:bookworm-slim
RUN useradd --system --uid 999 txdb && install -d -o txdb -m 700 /var/lib/txdb
COPY --from=build /src/bin/txdb /usr/local/bin/txdb
USER txdb
ENV TXDB_DATA=/var/lib/txdb/data TXDB_LISTEN=0.0.0.0:5433
# docker stop kills after ten seconds, and closing the stores comes after the drain.
ENV TXDB_DRAIN=5s
VOLUME /var/lib/txdb
EXPOSE 5433
ENTRYPOINT ["txdb"]
CMD ["serve"]
