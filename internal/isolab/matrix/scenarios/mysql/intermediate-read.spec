setup {
  CREATE TABLE `accounts` (`id` INT(11) NOT NULL, `balance` INT NOT NULL, PRIMARY KEY (`id`)) ENGINE=InnoDB;
  INSERT INTO `accounts` VALUES (1, 100);
}
teardown { DROP TABLE `accounts`; }

session T1
setup { START TRANSACTION; }
step draft1 { UPDATE `accounts` SET balance = 900 WHERE id = 1; }
step final1 { UPDATE `accounts` SET balance = 110 WHERE id = 1; }
step c1 { COMMIT; }

session T2
setup { BEGIN PESSIMISTIC; }
step read2 { SELECT balance FROM `accounts` WHERE id = 1; }
step c2 { COMMIT; }

permutation draft1 read2 final1 c1 c2
