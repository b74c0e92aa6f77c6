setup {
  CREATE TABLE `bookings` (`id` INT(11) NOT NULL, `room` INT NOT NULL, `guest` VARCHAR(20) NOT NULL, PRIMARY KEY (`id`)) ENGINE=InnoDB;
}
teardown { DROP TABLE `bookings`; }

session T1
setup { START TRANSACTION; }
step free1 { SELECT COUNT(*) FROM `bookings` WHERE room = 7; }
step book1 { INSERT INTO `bookings` VALUES (1, 7, "Ann"); }
step c1 { COMMIT; }

session T2
setup { BEGIN PESSIMISTIC; }
step free2 { SELECT COUNT(*) FROM `bookings` WHERE room = 7; }
step book2 { INSERT INTO `bookings` SET id = 2, room = 7, guest = "Bob"; }
step c2 { COMMIT; }

permutation free1 free2 book1 book2 c1 c2
