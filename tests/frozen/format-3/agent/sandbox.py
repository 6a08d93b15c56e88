raise SystemExit('A replay never imports this.')
