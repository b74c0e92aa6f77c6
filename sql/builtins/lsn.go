package builtins

import (
	"math/big"
	"strconv"

	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/sql/types/numeric"
)

func registerLSN(r *function.Registry) {
	r.Scalar("-(pg_lsn, pg_lsn) numeric; pg_wal_lsn_diff(pg_lsn, pg_lsn) numeric", try2(subtractLSNs))
	r.Scalar("+(pg_lsn, numeric) pg_lsn", try2(addToLSN))
	r.Scalar("+(numeric, pg_lsn) pg_lsn", try2(func(x number, lsn value) (value, error) { return addToLSN(lsn, x) }))
	r.Scalar("-(pg_lsn, numeric) pg_lsn", try2(subtractFromLSN))
	r.Scalar("pg_lsn(numeric) pg_lsn", try1(numberToLSN))
}

func lsnToNumber(lsn value) number { return numeric.FromBig(new(big.Int).SetUint64(lsn.LSN()), 0) }

func numberToLSN(x number) (value, error) {
	if x.Form == numeric.NaN {
		return null, pgerr.New(pgerr.FeatureNotSupported, "cannot convert NaN to pg_lsn")
	}
	if x.IsInf() {
		return null, pgerr.New(pgerr.FeatureNotSupported, "cannot convert infinity to pg_lsn")
	}
	lsn, err := strconv.ParseUint(x.Round(0).String(), 10, 64)
	if err != nil {
		return null, pgerr.New(pgerr.InvalidParameterValue, "pg_lsn out of range")
	}
	return types.NewLSN(lsn), nil
}

func subtractLSNs(a, b value) (number, error) { return lsnToNumber(a).Sub(lsnToNumber(b)) }

func addToLSN(lsn value, x number) (value, error) {
	if x.Form == numeric.NaN {
		return null, pgerr.New(pgerr.FeatureNotSupported, "cannot add NaN to pg_lsn")
	}
	sum, err := lsnToNumber(lsn).Add(x)
	if err != nil {
		return null, err
	}
	return numberToLSN(sum)
}

func subtractFromLSN(lsn value, x number) (value, error) {
	if x.Form == numeric.NaN {
		return null, pgerr.New(pgerr.FeatureNotSupported, "cannot subtract NaN from pg_lsn")
	}
	return addToLSN(lsn, x.Neg())
}
