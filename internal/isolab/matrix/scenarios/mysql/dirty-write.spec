setup {
  CREATE TABLE `papers` (`id` INT(11) NOT NULL, `buyer` VARCHAR(20), PRIMARY KEY (`id`)) ENGINE=InnoDB;
  INSERT INTO `papers` VALUES (1, NULL), (2, NULL);
}
teardown { DROP TABLE `papers`; }

session T1
setup { START TRANSACTION; }
step title1 { UPDATE `papers` SET buyer = "Ann" WHERE id = 1; }
step invoice1 { UPDATE `papers` SET buyer = "Ann" WHERE id = 2; }
step c1 { COMMIT; }

session T2
setup { BEGIN PESSIMISTIC; }
step title2 { UPDATE `papers` SET buyer = "Bob" WHERE id = 1; }
step invoice2 { UPDATE `papers` SET buyer = "Bob" WHERE id = 2; }
step c2 { COMMIT; }

permutation title1 title2 invoice2 invoice1 c1 c2
