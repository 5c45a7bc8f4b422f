from tf_curiosity.bin.main import main

raise SystemExit(main())
