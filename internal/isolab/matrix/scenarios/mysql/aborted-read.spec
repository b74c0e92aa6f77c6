setup {
  CREATE TABLE `accounts` (`id` INT(11) NOT NULL, `balance` INT NOT NULL, PRIMARY KEY (`id`)) ENGINE=InnoDB;
  INSERT INTO `accounts` VALUES (1, 100);
}
teardown { DROP TABLE `accounts`; }

session T1
setup { START TRANSACTION; }
step write1 { UPDATE `accounts` SET balance = 900 WHERE id = 1; }
step undo1 { ROLLBACK; }

session T2
setup { BEGIN PESSIMISTIC; }
step read2 { SELECT balance FROM `accounts` WHERE id = 1; }
step c2 { COMMIT; }

permutation write1 read2 undo1 c2
