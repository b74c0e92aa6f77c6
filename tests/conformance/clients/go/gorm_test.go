package clients

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"gorm.io/driver/postgres"
	"gorm.io/gorm"
	"gorm.io/gorm/clause"
	"gorm.io/gorm/logger"
)

type User struct {
	gorm.Model
	Name   string  `gorm:"size:40;unique;not null;comment:in full"`
	Age    int32   `gorm:"default:18;check:age >= 0"`
	Credit float64 `gorm:"type:numeric(8,2);index:by_credit,sort:desc"`
	Pets   []Pet   `gorm:"constraint:OnDelete:CASCADE"`
	Teams  []Team  `gorm:"many2many:members"`
}

type Pet struct {
	ID     uint
	UserID uint
	Legs   string `gorm:"size:2"`
}

type Team struct {
	ID   uint
	Code string `gorm:"uniqueIndex;default:none"`
}

// countedPet is a later version of Pet.
type countedPet struct {
	ID   uint
	Legs int16 `gorm:"not null"`
	Tame bool  `gorm:"default:true;index"`
}

func (countedPet) TableName() string { return "pets" }

// changes records the statements that alter the schema.
type changes struct {
	logger.Interface
	statements []string
}

func (c *changes) Trace(_ context.Context, _ time.Time, statement func() (string, int64), _ error) {
	if sql, _ := statement(); strings.HasPrefix(sql, "ALTER") || strings.HasPrefix(sql, "CREATE") {
		c.statements = append(c.statements, sql)
	}
}

func migrated(t *testing.T) *gorm.DB {
	db := must(gorm.Open(postgres.Open(""), &gorm.Config{TranslateError: true, Logger: logger.Discard}))
	ok(db.AutoMigrate(&User{}, &Pet{}, &Team{}))
	t.Cleanup(func() {
		ok(db.Migrator().DropTable("members", &User{}, &Pet{}, &Team{}))
		ok(must(db.DB()).Close())
	})
	ok(db.Create([]User{
		{Name: "Ann", Credit: 1.5, Pets: []Pet{{Legs: "4"}, {Legs: "2"}}, Teams: []Team{{Code: "red"}}}, {Name: "Bo", Age: 40},
	}).Error)
	return db
}

func TestGormMigrations(t *testing.T) {
	db, log := migrated(t), &changes{Interface: logger.Discard}
	ok(db.Session(&gorm.Session{Logger: log}).AutoMigrate(&User{}, &Pet{}, &Team{}))
	equal(t, log.statements, []string(nil))

	m := db.Migrator()
	ok(m.AutoMigrate(&countedPet{}))
	var described []string
	for _, c := range must(m.ColumnTypes(&countedPet{})) {
		full, _ := c.ColumnType()
		nullable, _ := c.Nullable()
		key, _ := c.PrimaryKey()
		value, _ := c.DefaultValue()
		described = append(described, fmt.Sprint(c.Name(), " ", full, " ", nullable, key, " ", value))
	}
	slices.Sort(described)
	equal(t, described, []string{
		"id bigint false true ", "legs smallint false false ", "tame boolean true false true", "user_id bigint true false ",
	})
	ok(m.RenameIndex(&User{}, "by_credit", "richest"))
	equal(t, []bool{
		m.HasIndex(&User{}, "richest"), m.HasConstraint(&User{}, "Pets"), m.HasColumn(&User{}, "absent"),
	}, []bool{true, true, false})
	equal(t, must(m.GetIndexes(&countedPet{}))[0].Table(), "pets")
}

func TestGormQueries(t *testing.T) {
	db := migrated(t)
	var ann User
	ok(db.Preload(clause.Associations).First(&ann, "name LIKE ?", "A%").Error)
	equal(t, []any{ann.Age, ann.Credit, len(ann.Pets), ann.Teams[0].Code}, []any{int32(18), 1.5, 2, "red"})

	again := []User{{Name: "Cy"}, {Name: "Bo", Age: 41}, {Name: "Al"}}
	ok(db.Clauses(clause.OnConflict{
		Columns: []clause.Column{{Name: "name"}}, DoUpdates: clause.AssignmentColumns([]string{"age"}),
	}).Create(&again).Error)
	equal(t, []uint{again[0].ID, again[1].ID, again[2].ID}, []uint{3, 2, 5})

	err := db.Transaction(func(tx *gorm.DB) error {
		ok(tx.Clauses(clause.Locking{Strength: "UPDATE"}).Take(&ann).Error)
		ok(tx.Delete(&ann).Error)
		equal(t, tx.Transaction(func(tx *gorm.DB) error { return tx.Create(&Pet{UserID: 99}).Error }) != nil, true)
		return tx.Model(&User{}).Where("age > ?", 20).Update("credit", gorm.Expr("credit + ?", 2)).Error
	})
	ok(err)
	var names []string
	ok(db.Model(&User{}).Order("credit DESC, name").Limit(2).Pluck("name", &names).Error)
	equal(t, names, []string{"Bo", "Al"})
	equal(t, errors.Is(db.Create(&User{Name: "Bo"}).Error, gorm.ErrDuplicatedKey), true)
	equal(t, errors.Is(db.Create(&User{Name: "Di", Age: -1}).Error, gorm.ErrCheckConstraintViolated), true)
}
