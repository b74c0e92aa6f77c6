setup {
  CREATE TABLE `accounts` (`id` INT(11) NOT NULL, `balance` INT NOT NULL, PRIMARY KEY (`id`)) ENGINE=InnoDB;
  INSERT INTO `accounts` VALUES (1, 100), (2, 100);
}
teardown { DROP TABLE `accounts`; }

session T1
setup { START TRANSACTION; }
step first1 { SELECT balance FROM `accounts` WHERE id = 1; }
step second1 { SELECT balance FROM `accounts` WHERE id = 2; }
step c1 { COMMIT; }

session T2
setup { BEGIN PESSIMISTIC; }
step debit2 { UPDATE `accounts` SET balance = 70 WHERE id = 1; }
step credit2 { UPDATE `accounts` SET balance = 130 WHERE id = 2; }
step c2 { COMMIT; }

permutation first1 debit2 credit2 c2 second1 c1
