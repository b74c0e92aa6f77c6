setup {
  CREATE TABLE `accounts` (`id` INT(11) NOT NULL, `balance` INT NOT NULL, PRIMARY KEY (`id`)) ENGINE=InnoDB;
  INSERT INTO `accounts` VALUES (1, 100);
}
teardown { DROP TABLE `accounts`; }

session T1
setup { START TRANSACTION; }
# MySQL has cursors only in stored programs, so this step borrows PostgreSQL's.
step fetch1 { SET txdb.dialect = 'postgres'; DECLARE one CURSOR FOR SELECT balance FROM accounts WHERE id = 1; FETCH one; }
step write1 { SET txdb.dialect = 'mysql'; UPDATE `accounts` SET balance = 110 WHERE id = 1; }
step c1 { COMMIT; }

session T2
setup { BEGIN PESSIMISTIC; }
step add2 { UPDATE `accounts` SET balance = balance + 20 WHERE id = 1; }
step c2 { COMMIT; }

permutation fetch1 add2 c2 write1 c1
