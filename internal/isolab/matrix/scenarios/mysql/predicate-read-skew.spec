setup {
  CREATE TABLE `bookings` (`id` INT(11) NOT NULL, `room` INT NOT NULL, `guest` VARCHAR(20) NOT NULL, PRIMARY KEY (`id`)) ENGINE=InnoDB;
  CREATE TABLE `rooms` (`id` INT(11) NOT NULL, `booked` INT NOT NULL, PRIMARY KEY (`id`)) ENGINE=InnoDB;
  INSERT INTO `bookings` VALUES (1, 7, "Ann");
  INSERT INTO `rooms` VALUES (7, 1);
}
teardown { DROP TABLE `bookings`, `rooms`; }

session T1
setup { START TRANSACTION; }
step count1 { SELECT COUNT(*) FROM `bookings` WHERE room = 7; }
step tally1 { SELECT booked FROM `rooms` WHERE id = 7; }
step c1 { COMMIT; }

session T2
setup { BEGIN PESSIMISTIC; }
step book2 { INSERT INTO `bookings` SET id = 2, room = 7, guest = "Bob"; }
step tally2 { UPDATE `rooms` SET booked = 2 WHERE id = 7; }
step c2 { COMMIT; }

permutation count1 book2 tally2 c2 tally1 c1
