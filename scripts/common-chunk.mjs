// The build adds these imports to every file. Reached from everywhere, they form one chunk, and not one each.
import '../src/model/choices.ts';
import '../src/model/errors.ts';
import '../src/model/json.ts';
import '../src/model/settings.ts';
import '../src/model/results/summary.ts';
import '../src/model/time.ts';
import '../src/model/types.ts';
import '../src/model/words.ts';
import '../src/sql/expressions.ts';
import '../src/sql/text/names.ts';
import '../src/sql/results.ts';
import '../src/store/read/output/text.ts';
