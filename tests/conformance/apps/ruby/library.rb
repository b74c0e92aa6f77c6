# Migrates and queries with ActiveRecord, and prints its dump of the schema. sig/ has the types.
require "logger"
require "active_record"
require "active_record/fixtures"
require "minitest"
require "stringio"

class Garden < ActiveRecord::Base
  has_many :plants
  validates :name, uniqueness: { case_sensitive: false }
end

class Plant < ActiveRecord::Base
  belongs_to :garden
  validates :name, uniqueness: { scope: :garden_id }
end

class Scenario
  include Minitest::Assertions
  attr_accessor :assertions

  def initialize
    @assertions = 0
    ActiveRecord::Base.establish_connection(ENV.fetch("DATABASE_URL"))
    ActiveRecord::Migration.verbose = false
    @connection = ActiveRecord::Base.connection
  end

  def migrate
    migrations = ActiveRecord::MigrationContext.new("migrate", ActiveRecord::SchemaMigration)
    migrations.migrate
    migrations.rollback(2)
    refute @connection.table_exists?(:gardens)
    migrations.migrate
    assert_equal 2, migrations.current_version
  end

  def dump
    ActiveRecord::SchemaDumper.dump(@connection, StringIO.new).string
  end

  # Loads a dump over the tables that it was made from.
  def reload(schema)
    eval(schema)
    assert_equal schema, dump
  end

  def load_fixtures
    ActiveRecord::FixtureSet.create_fixtures("fixtures", %w[plants gardens])
    assert_equal [%w[Kitchen Mint], %w[Roof Rose]], Garden.joins(:plants).order(:name).pluck(:name, "plants.name")
    last = Garden.maximum(:id)
    assert_equal last + 1, Garden.create!(name: "Pond", season: Date.new(2020, 4, 1)...Date.new(2020, 10, 1)).id
  end

  def validate
    refute Garden.new(name: "ROOF").valid?
    assert_raises(ActiveRecord::RecordNotUnique) { Garden.new(name: "Roof").save!(validate: false) }
    assert_raises(ActiveRecord::ValueTooLong) { Garden.create!(name: "x" * 41) }
    assert_raises(ActiveRecord::InvalidForeignKey) { Plant.create!(garden_id: 0) }
    roof = Garden.find_by!(name: "Roof")
    refute roof.plants.new(name: "Rose").valid?
    assert_equal 10, roof.plants.create!(name: "Mint").height
  end

  def query
    assert_equal [["green"]], Plant.where("care @> ?", { water: "daily" }.to_json).pluck(:colours)
    assert_equal({ "Kitchen" => 10, "Roof" => 90 }, Plant.joins(:garden).group("gardens.name").sum(:height))
    assert_equal [1, 0], Garden.eager_load(:plants).order(:name).limit(2).map { |garden| garden.plants.size }
    now = Time.now
    Garden.upsert_all(%w[Pond Yard].map { |name| { name: name, created_at: now, updated_at: now } }, unique_by: :name)
    assert_equal 4, Garden.count
    assert_equal 3, Plant.update_all("words = to_tsvector(name)")
    assert_equal ["Rose"], Plant.where("words @@ plainto_tsquery(?)", "roses").pluck(:name)
  end

  def transact
    fresh, stale = Array.new(2) { Garden.find_by!(name: "Roof") }
    Garden.transaction(isolation: :serializable) do
      fresh.lock!.update!(name: "Terrace")
      Garden.transaction(requires_new: true) do
        Plant.delete_all
        raise ActiveRecord::Rollback
      end
    end
    assert_raises(ActiveRecord::StaleObjectError) { stale.update!(name: "Attic") }
    fresh.destroy!
    assert_equal ["Mint"], Plant.pluck(:name)
  end
end

scenario = Scenario.new
scenario.migrate
puts scenario.dump
ActiveRecord::SchemaDumper.ignore_tables = [/\A(?!gardens\z|plants\z)/]
scenario.reload(scenario.dump)
scenario.load_fixtures
scenario.validate
scenario.query
scenario.transact
