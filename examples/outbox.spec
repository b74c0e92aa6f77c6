# A relay sends the events above the highest id that it has sent. An event can
# commit after one with a higher id, and is then never sent. SERIALIZABLE does
# not prevent that, unless the relay waits for writers or sees their rows early.

setup {
  CREATE TABLE events (id serial PRIMARY KEY, what text NOT NULL);
  CREATE TABLE relay (sent int NOT NULL);
  INSERT INTO relay VALUES (0);
}

session ann
step a_add { INSERT INTO events (what) VALUES ('Ann paid'); }

session bob
step b_add { INSERT INTO events (what) VALUES ('Bob paid'); }

session relay
step fetch    { SELECT max(id), string_agg(what, ', ' ORDER BY what) FROM events WHERE id > (SELECT sent FROM relay); } into newest
step remember if { :newest IS NOT NULL } { UPDATE relay SET sent = :newest; }
