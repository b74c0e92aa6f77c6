SET search_path = tables;
SET TIME ZONE 'UTC';
\dt
\di
\dP
\d reading
\d+ reading
\d+ reading_old
\d reading_new
\d reading_odd
\d reading_pkey
\d reading_odd_value_idx
\d+ word
\d+ word_vowel
\d+ word_rest
\d+ place
\d+ city
\d+ hamlet
\d sensor
\d busiest
