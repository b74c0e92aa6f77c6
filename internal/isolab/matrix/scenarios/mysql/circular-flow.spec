setup {
  CREATE TABLE `accounts` (`id` INT(11) NOT NULL, `balance` INT NOT NULL, PRIMARY KEY (`id`)) ENGINE=InnoDB;
  INSERT INTO `accounts` VALUES (1, 100), (2, 100);
}
teardown { DROP TABLE `accounts`; }

session T1
setup { START TRANSACTION; }
step write1 { UPDATE `accounts` SET balance = 110 WHERE id = 1; }
step read1 { SELECT balance FROM `accounts` WHERE id = 2; }
step c1 { COMMIT; }

session T2
setup { BEGIN PESSIMISTIC; }
step write2 { UPDATE `accounts` SET balance = 220 WHERE id = 2; }
step read2 { SELECT balance FROM `accounts` WHERE id = 1; }
step c2 { COMMIT; }

permutation write1 write2 read1 read2 c1 c2
