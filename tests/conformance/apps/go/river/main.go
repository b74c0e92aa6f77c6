// Command river is the job queue that TestAppQueues describes, on River.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/http"
	"os"
	"strconv"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"
)

type report struct {
	N int `json:"n"`
}

func (report) Kind() string { return "report" }

func main() {
	if err := run(context.Background(), os.Args[1:]); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, args []string) error {
	count, err := strconv.Atoi(args[1])
	if err != nil {
		return err
	}
	pool, err := pgxpool.New(ctx, os.Getenv("DATABASE_URL"))
	if err != nil {
		return err
	}
	if args[0] == "work" {
		return work(ctx, pool, count, args[2])
	}
	if err := migrate(ctx, pool); err != nil {
		return err
	}
	return enqueue(ctx, pool, count)
}

// migrate goes all the way up, down and up again.
func migrate(ctx context.Context, pool *pgxpool.Pool) error {
	migrator, err := rivermigrate.New(riverpgxv5.New(pool), nil)
	if err != nil {
		return err
	}
	if _, err := migrator.Migrate(ctx, rivermigrate.DirectionUp, nil); err != nil {
		return err
	}
	if _, err := migrator.Migrate(ctx, rivermigrate.DirectionDown, &rivermigrate.MigrateOpts{TargetVersion: -1}); err != nil {
		return err
	}
	_, err = migrator.Migrate(ctx, rivermigrate.DirectionUp, nil)
	return err
}

func enqueue(ctx context.Context, pool *pgxpool.Pool, count int) error {
	client, err := river.NewClient(riverpgxv5.New(pool), &river.Config{})
	if err != nil {
		return err
	}
	unique := &river.InsertOpts{UniqueOpts: river.UniqueOpts{ByArgs: true}}
	for _, isRepeat := range []bool{false, true} {
		result, err := client.Insert(ctx, report{0}, unique)
		if err != nil {
			return err
		}
		if result.UniqueSkippedAsDuplicate != isRepeat {
			return errors.New("the unique job was not added just once")
		}
	}
	var others []river.InsertManyParams
	for n := 1; n < count; n++ {
		others = append(others, river.InsertManyParams{Args: report{n}})
	}
	return pgx.BeginFunc(ctx, pool, func(tx pgx.Tx) error {
		if _, err := client.InsertManyTx(ctx, tx, others[:count/2]); err != nil {
			return err
		}
		_, err := client.InsertManyFastTx(ctx, tx, others[count/2:])
		return err
	})
}

func work(ctx context.Context, pool *pgxpool.Pool, concurrency int, url string) error {
	workers := river.NewWorkers()
	river.AddWorker(workers, river.WorkFunc(func(_ context.Context, job *river.Job[report]) error {
		response, err := http.Get(fmt.Sprint(url, "/", job.Args.N))
		if err != nil {
			return err
		}
		if response.StatusCode != http.StatusOK {
			err = errors.New(response.Status)
		}
		return errors.Join(err, response.Body.Close())
	}))
	client, err := river.NewClient(riverpgxv5.New(pool), &river.Config{
		Queues: map[string]river.QueueConfig{river.QueueDefault: {MaxWorkers: concurrency}}, Workers: workers,
	})
	if err != nil {
		return err
	}
	if err := client.Start(ctx); err != nil {
		return err
	}
	<-client.Stopped()
	return nil
}
