setup {
  CREATE TABLE `bookings` (`id` INT(11) NOT NULL, `room` INT NOT NULL, `guest` VARCHAR(20) NOT NULL, PRIMARY KEY (`id`)) ENGINE=InnoDB;
  INSERT INTO `bookings` VALUES (1, 7, "Ann");
}
teardown { DROP TABLE `bookings`; }

session T1
setup { START TRANSACTION; }
step list1 { SELECT guest FROM `bookings` WHERE room = 7; }
step cancel1 { DELETE FROM `bookings` WHERE room = 7; }
step c1 { COMMIT; }

session T2
setup { BEGIN PESSIMISTIC; }
step book2 { INSERT INTO `bookings` SET id = 2, room = 7, guest = "Bob"; }
step c2 { COMMIT; }

permutation list1 book2 c2 cancel1 c1
