setup {
  CREATE TABLE `accounts` (`id` INT(11) NOT NULL, `balance` INT NOT NULL, PRIMARY KEY (`id`)) ENGINE=InnoDB;
  INSERT INTO `accounts` VALUES (1, 100), (2, 100);
}
teardown { DROP TABLE `accounts`; }

session T1
setup { START TRANSACTION; }
step both1 { UPDATE `accounts` SET balance = 110; }
step c1 { COMMIT; }

session T2
setup { BEGIN PESSIMISTIC; }
step first2 { UPDATE `accounts` SET balance = 120 WHERE id = 1; }
step second2 { UPDATE `accounts` SET balance = 120 WHERE id = 2; }
step c2 { COMMIT; }

session T3
setup { BEGIN PESSIMISTIC; }
step first3 { SELECT balance FROM `accounts` WHERE id = 1; }
step second3 { SELECT balance FROM `accounts` WHERE id = 2; }
step c3 { COMMIT; }

permutation both1 c1 first2 first3 second3 second2 c2 c3
