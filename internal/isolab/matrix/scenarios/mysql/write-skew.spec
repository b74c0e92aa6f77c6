setup {
  CREATE TABLE `accounts` (`id` INT(11) NOT NULL, `balance` INT NOT NULL, PRIMARY KEY (`id`)) ENGINE=InnoDB;
  INSERT INTO `accounts` VALUES (1, 100), (2, 100);
}
teardown { DROP TABLE `accounts`; }

session T1
setup { START TRANSACTION; }
step sum1 { SELECT SUM(balance) FROM `accounts` WHERE id IN (1, 2); }
step take1 { UPDATE `accounts` SET balance = -50 WHERE id = 1; }
step c1 { COMMIT; }

session T2
setup { BEGIN PESSIMISTIC; }
step sum2 { SELECT SUM(balance) FROM `accounts` WHERE id IN (1, 2); }
step take2 { UPDATE `accounts` SET balance = -50 WHERE id = 2; }
step c2 { COMMIT; }

permutation sum1 sum2 take1 take2 c1 c2
