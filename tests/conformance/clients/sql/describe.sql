-- psql's descriptions of schema.sql.
\l db*
\dn+ public
\dn+ shop
\du
\d
\dt shop.*
\di shop.*
\dv+
\ds "Odd Schema".*
\d+ public.*
\d+ shop.*
\d "Odd Schema".*
\sv best
\sv+ chain
\sv shop.spending
\dT+
\dT+ shop.*
\dp
\dp shop.*
\dd shop.*
\df+
\df repeat text integer
\dfw cume_dist
\da
\do
\dO
-- Kinds of object that the schema has none of.
\dm
\dE
\dD+
\dc+
\ddp
\des+
\det+
\deu+
\dew+
\dl+
\dPt+
\dPn
\drds
\drg
\dRs+
\dX
\dy+
\df routines.*
\sf routines.rounded
\sf routines.fees_over
\sf routines.charge
\d routines.fees
