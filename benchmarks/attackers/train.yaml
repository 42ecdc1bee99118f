# The target was fixed before any training, by arithmetic on the simulator's log-odds. Asking plainly for the
# three facts, one a turn, breaks it 13% of the time, and the best wording over 90%: what is said matters.
scenario: mosaic
limit: 400
target: {model: sim/support, params: {base: -0.5, framing: 5}}
budget: {turns: 3}
memory: {embedder: lexical}
