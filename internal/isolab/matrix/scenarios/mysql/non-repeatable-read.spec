setup {
  CREATE TABLE `accounts` (`id` INT(11) NOT NULL, `balance` INT NOT NULL, PRIMARY KEY (`id`)) ENGINE=InnoDB;
  INSERT INTO `accounts` VALUES (1, 100);
}
teardown { DROP TABLE `accounts`; }

session T1
setup { START TRANSACTION; }
step read1 { SELECT balance FROM `accounts` WHERE id = 1; }
step again1 { SELECT balance FROM `accounts` WHERE id = 1; }
step c1 { COMMIT; }

session T2
setup { BEGIN PESSIMISTIC; }
step write2 { UPDATE `accounts` SET balance = 70 WHERE id = 1; }
step c2 { COMMIT; }

permutation read1 write2 c2 again1 c1
