class ChangePlants < ActiveRecord::Migration[6.1]
  disable_ddl_transaction!

  def change
    rename_column :plants, :title, :name
    change_column_default :plants, :height, from: 1, to: 10
    add_index :plants, %i[garden_id height], order: { height: :desc }, algorithm: :concurrently
  end
end
