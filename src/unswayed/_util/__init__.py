"""What every layer needs: errors, files, tables and wording."""
