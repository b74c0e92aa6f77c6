setup {
  CREATE TABLE `accounts` (`id` INT(11) NOT NULL, `balance` INT NOT NULL, PRIMARY KEY (`id`)) ENGINE=InnoDB;
  INSERT INTO `accounts` VALUES (1, 0), (2, 0);
}
teardown { DROP TABLE `accounts`; }

session T1
setup { START TRANSACTION; }
step sum1 { SELECT SUM(balance) FROM `accounts`; }
step take1 { UPDATE `accounts` SET balance = -11 WHERE id = 1; }
step c1 { COMMIT; }

session T2
setup { BEGIN PESSIMISTIC; }
step pay2 { UPDATE `accounts` SET balance = 20 WHERE id = 2; }
step c2 { COMMIT; }

session T3
setup { BEGIN PESSIMISTIC; }
step print3 { SELECT id, balance FROM `accounts` ORDER BY id; }
step c3 { COMMIT; }

permutation sum1 pay2 c2 print3 c3 take1 c1
