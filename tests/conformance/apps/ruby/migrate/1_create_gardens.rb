class CreateGardens < ActiveRecord::Migration[6.1]
  def change
    enable_extension "pgcrypto"
    create_table :gardens, comment: "Open to all" do |t|
      t.string :name, null: false, limit: 40, index: { unique: true }
      t.integer :lock_version, null: false, default: 0
      t.daterange :season
      t.timestamps
    end
    create_table :plants, id: :uuid do |t|
      t.references :garden, null: false, foreign_key: { on_delete: :cascade }
      t.text :title
      t.integer :height, default: 1
      t.string :colours, array: true, default: []
      t.jsonb :care, default: {}, index: { using: :gin }
      t.tsvector :words
      t.index "lower(title)", name: "plants_lower_title", where: "height > 0"
      t.check_constraint "height >= 0", name: "upright"
    end
  end
end
