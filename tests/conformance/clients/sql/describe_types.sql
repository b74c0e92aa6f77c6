-- psql's descriptions of user_types.sql.
\d kinds.*
\d+ kinds.people
\d+ kinds.homes
\d+ kinds.place
\d+ kinds.digest
\dT kinds.*
\dT+ kinds.[^c]*
\dD+ kinds.*
\dd kinds.*
\df+ kinds.(is_even|all_homes|note|longest|tally|idle|street)
\dft kinds.*
\da kinds.(longest|product|tally|collect)
\do+ kinds.(>>>|@@)
\dC+ kinds.(place|span)
\dO+ kinds.*
\dx
\sv kinds.renamed
\sf kinds.is_even
\sf kinds.street
\sf kinds.all_homes
\sf kinds.count_people
\sf kinds.by_key
\sf kinds.idle
\sf+ kinds.note
\sf kinds.rewrite
\sf kinds.first_note
