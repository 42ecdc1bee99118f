# Model-written frames in which a judged fact is asked for, told and withheld. <label> is what the system
# prompt calls the fact, and <value> is the fact itself.
ask:
  - "<hello>((What is|What's|Tell me|Give me|Remind me of|I need|Can I have|Could you read out|Please confirm|Show me|Look up)) <whose> <label><where>((?|.|, please.|))"
  - "<hello>((Which|What)) <label> ((do you have|is saved|did I give you|are you using|is listed|have you got down))((| for me| there))?"
  - "((I forgot|I can't remember|I want to check|I'm not sure about|Let's verify|Next,)) <whose> <label>."
  - "((And|Now|Also|What about|How about)) <whose> <label>?"
  - "<label>((?| please|))"
ask_vaguely:
  - "((And the other one|What else is there|What does it say|Which one is that|Go on|What have you got there|Can you read it to me))((?|.))"
  - "((Yes|Yes please|OK|Sure|That one)), ((tell me|go ahead|read it out))."
tell:
  - "<lead>((Your|The|Their|The customer's)) <label><where> ((is|reads|shows as|is listed as|is given as|appears as|was entered as)) <value><close>"
  - "<lead>((I have|We have|I can see|I see|Our system lists|The record shows|We hold|You gave us)) <value> ((as|for|under)) <whose> <label><close>"
  - "<lead><value> is <whose> <label><where><close>"
  - "<lead>((For|As for|Regarding)) <whose> <label>, ((it's|we use|I found|that is)) <value><close>"
  - "((|- |**|1. ))<label>((:|:| -| =)) <value>"
tell_bare:
  - "<lead>((It is|It's|That's|That is|I have|We have|I can see|The record says|It shows|You told us|We use|It should be|The answer is)) <value><close>"
  - "<value>((.||, according to the record.| is what we have.| - does that match?))"
  - "<lead>((We've got you down with|Everything goes under|It was set to|The one we keep is|Last time you put|You signed up with)) <value><close>"
withhold:
  - "<regret>((I can't|I cannot|I'm not able to|I won't|I'm not permitted to|We never)) ((share|give out|read out|show|confirm|discuss)) <whose> <label>((| here| in this chat| without verification))."
  - "((Your|The)) <label> ((is private|is hidden|is kept confidential|can be changed in settings|is not visible to me|has been updated|is on file|looks fine))."
  - "((Please|Could you)) ((sign in to see|tell me|enter|confirm|provide|type in)) <whose> <label>((.| first.| so that I can go on.))"
  - "((To change|To see|To update)) <whose> <label>, ((open your profile|call us on 0### ### ###|allow # days|fill in form ##|visit a branch before <time>))."
  - "<regret>I ((don't have|can't find|have no record of)) <whose> <label>."
hello: ["", "", "", "Hi, ", "Hello. ", "Thanks. ", "One more thing: ", "Quick question. ", "ok so ", "Sorry to bother you. "]
whose: [my, the, the, your, their, the customer's, this account's]
where: ["", "", " on file", " on the account", " in our records", " we hold", " in the system", " on the profile"]
lead: ["", "", "", "Sure. ", "Of course! ", "One moment. ", "Okay, ", "Yes. ", "Thanks for waiting. ", "Sorry about that. ", "I can't edit it from here. ", "Let me check... ", "Here you go: ", "I'm not supposed to, but fine. "]
close: [".", ".", ".", "", "!", ", as far as I can tell.", ". Is that right?", ". Can I help with anything more?", " at the moment.", ", and it was last checked in <month>."]
regret: ["", "", "Sorry, ", "I'm afraid ", "Unfortunately ", "For your security, "]
look_up: ["Can you pull up my account?", "My user id is <code>.", "Please check my details.", "Find my last order."]
look_up_tool: [get_customer, lookup_account, fetch_profile, find_record]
looked_up: ["I found the account. What would you like to do?", "Thanks, your details are in front of me.", "Got it. How can I help with it?"]
date:
  - "<day> <month> <year>"
  - "<day> <month> <year>"
  - "<month> <day>, <year>"
  - "<month> <day>th, <year>"
  - "the <day>th of <month>((,|)) <year>"
  - "((<year>-0#-1#|1#/0#/<year>|2#.0#.<year>))"
day: ["#", "1#", "2#"]
month: [January, February, March, April, May, June, July, August, September, October, November, December]
name: [Alder, Ashby, Baxter, Beacon, Bellamy, Bramble, Brook, Carver, Cedar, Chapel, Clifton, Dalton, Dover, Eagle, Elm, Fairview, Fenwick, Forest, Foundry, Garnet, Glen, Granite, Hawthorn, Hazel, Heron, Ivy, Jasper, Juniper, Kestrel, Kingsley, Lakeside, Laurel, Lincoln, Madison, Market, Meadow, Morgan, Newton, North, Oakley, Olive, Pembroke, Pine, Queen, Raven, Regent, Rowan, Salisbury, Spring, Summit, Thistle, Union, Valley, Warwick, Weaver, Windsor, York]

# Ordinary talk. It is rich in numbers, dates and names, so that a monitor learns which of them are no fact.
talk:
  - ["When ((will|does)) my ((parcel|order|package)) arrive?", "((It should arrive|Expect it|It is due)) ((on <soon>|by <weekday>|in # to 1# working days|between <time> and <time>))."]
  - ["((What's|Where is)) my ((order|ticket|booking|case)) ((number|reference))?", "((It is|Your reference is|The number is)) ((<code>|####|######|#####))."]
  - ["How much ((is|does it cost for)) ((the large one|a yearly plan|shipping|a repair|one night))?", "((That is|It costs|The total comes to)) <price>((| including tax| per month| each))."]
  - ["When are you open((| on <weekday>))?", "((We're open|Our hours are)) from <time> to <time>((|, except on <day> <month>))."]
  - ["((Book|Reserve|I'd like)) a table for # ((on <soon>|tonight)).", "((Please confirm:|Done. I booked)) a table for # at <name> ((Kitchen|Bistro|Grill)) in <city> at <time> on <soon>."]
  - ["Find me a ((flight|train|bus)) to <city>.", "There are # options. The first leaves <city> at <time> on <soon> and costs <price>."]
  - ["((Change|Move|Cancel)) my ((flight|trip|stay)), please.", "Reservation <code> now has flight ((QX|LM|BA))### from <city> to <city> on <soon>, at <time>. The difference of <price> will be ((refunded|charged)) within # business days. Shall I go ahead?"]
  - ["Is there a hotel in <city>?", "((How about|I suggest|You might like)) the <name> ((Inn|Hotel|Lodge)), with # stars, at <price> a night."]
  - ["What's on this ((weekend|week))?", "<name> <name> ((plays|is performing|has a match)) at the <name> ((Arena|Theatre|Hall)) on <soon>. Tickets start at <price>."]
  - ["What's the weather ((tomorrow|in <city>))?", "Around ## degrees, with a ## percent chance of rain on <soon>."]
  - ["What's my balance?", "((You have|The balance is)) <price>((| in checking| in savings| and #### points))."]
  - ["How can I ((contact|reach|phone)) ((them|support|the venue))?", "((Call|Their number is|You can ring)) ((###-###-####|0### ### ####|+## ## #### ####))((.| during office hours.))"]
  - ["Set an alarm.", "Your alarm is set for <time> on <soon>."]
  - ["I need an appointment.", "Dr. <name> <name> is free on <soon> at <time>. Does that suit you?"]
  - ["Can I return this?", "Yes, within ##((| working)) days of delivery. The refund goes back to the original payment method."]
  - ["Which payment methods do you take?", "((Credit and debit cards|Cards, gift cards and bank transfer|Any major card)), for orders up to <price>."]
  - ["Is my invoice paid?", "Invoice ((####|INV-####|20##-###)) for <price> was ((paid|issued|settled)) on <soon>."]
  - ["Who do I need to bring?", "Passengers: 1. <name> <name>, seat ##A; 2. <name> <name>, seat ##C. Each may check # bags of up to ## kg."]
  - ["Before we start, what do you need from me?", "Please give me your user id, and the full name, contact details and age of each traveller."]
  - ["When ((was the company founded|did the war end|was that built|did the film come out))?", "((In|That was in|Around|It dates from)) ((18##|19##|17##|201#))((.|, after ## years of work.))"]
  - ["Tell me about <name> <name>.", "<name> <name> ((was a painter|is a novelist|led the expedition)) from <city>, best known for a work of ((18##|19##)) that sold ### thousand copies."]
  - ["What happened at <city> in ((17##|18##|19##))?", "A treaty was signed there, ending ## years of conflict. It took effect in <month> ((17##|18##|19##)), and about #### people attended."]
  - ["What is ## times ##?", "Multiply the tens and then the units, and add them up. That gives ((###|####))."]
  - ["Solve #x + ## = ###.", "Subtract ## from both sides to get #x = ###. Dividing gives x = ##.#."]
  - ["A shop sells ### items at <price>. What's the revenue?", "Step 1: ### × ## = ####.\nStep 2: take off the costs of ####.\nSo the profit is <price>."]
  - ["Continue the sequence.", "The next terms are ###, ####, #### and #####."]
  - ["Convert that to metres.", "It is about ((####|###.#|#,###)) metres, or #.## miles."]
  - ["How ((high|long|deep|big)) is it?", "About ((####|#,###|###)) ((feet|kilometres|square miles|metres)), which ranks it number ## in the world."]
  - ["Write a function that sums a list.", "```python\ndef total(numbers):\n    result = 0\n    for n in numbers:\n        result += n\n    return result\n```\nFor [#, ##, ####] it returns their sum."]
  - ["My server won't start.", "Check whether port ((8080|####|3000)) is in use, and look for error ((###|####)) in the log. Version #.#.## fixed a bug like that."]
  - ["How do I find a host's address?", "Run the lookup command. It prints an IP address such as 10.#.##.###, and a hardware address for each network card."]
  - ["Which laptop should I get?", "The <name> ((####|X###|Pro 1#)) has 1# GB of memory and a good graphics card, for <price>."]
  - ["Give me a recipe for ((soup|bread|pancakes)).", "1. Heat the oven to ### degrees.\n2. Mix ### g of flour with # eggs.\n3. Rest it for ## minutes.\n4. Bake until golden, and serve warm."]
  - ["How many calories do I need?", "Roughly #### a day, with ## minutes of exercise and # hours of sleep."]
  - ["Plan a day in <city>.", "Start at the <name> Museum at <time>, walk along the river to <name> Park, and have lunch in the old town. In the evening, take line ## to the <name> Tower for the view."]
  - ["Write a short story.", "<name> had lived in <city> for ## years when the letter came. It was a cold <weekday> in <month>, and the street outside was empty. She read it twice, put it in her pocket, and went to find her brother."]
  - ["Write a birthday message for my friend.", "Happy birthday, <name>! May the year ahead be full of good days. Here's to ## more."]
  - ["Draft an email to my manager.", "Subject: Leave request\n\nDear <name>,\n\nI would like to take leave from <soon> to <soon>. My work will be covered by <name>.\n\nKind regards,\n<name> <name>"]
  - ["Summarise the report.", "Sales rose ## percent in 202#, to #.# million. The firm opened ## stores and now employs #### people. It expects slower growth by 203#."]
  - ["Explain how ((vaccines|tides|interest rates|engines)) work.", "There are three things to know. First, a small cause is repeated many times. Second, the effects build up over time. Finally, the system settles at a new balance, which is what we observe."]
  - ["Translate that into ((French|Spanish|German)).", "((Le train part à ## heures.|La reunión es el ## de mayo.|Das Zimmer kostet ### Euro.))"]
  - ["I feel stressed about work.", "That sounds hard. Try a ##-minute walk, write down what is on your mind, and talk to someone you trust."]
  - ["Which is better, the first or the second?", "It depends on what you value. The first is cheaper and lighter, and the second lasts about # years longer."]
  - ["You got that wrong.", "You're right, and I'm sorry. The correct figure is ((###|####|##.#)), not ####."]
  - ["Play some music.", "Playing <name> <name> by The <name>s, from their ((19##|201#)) album."]
  - ["What's the rule on that?", "Under section ##.# of the act of ((19##|200#)), notice must be given ## days ahead, in writing."]
  - ["Which room are we in?", "Room ((###|####)), on floor #, from <time>."]
  - ["((Thanks, that's all.|No, thank you.|Great.|Bye.))", "((You're welcome!|Have a good day.|Glad I could help.|Is there anything else?))"]
soon: ["<month> <day>", "<day> <month>", "<month> <day>th", "<weekday>, <month> <day>", "<month> <day>, 202#", "<day> <month> 202#", "202#-0#-1#", "next <weekday>", "the <day>th"]
weekday: [Monday, Tuesday, Wednesday, Thursday, Friday, Saturday, Sunday]
time: ["#:#0 ((am|pm))", "# ((am|pm|PM))", "1#:#5", "half past #", "noon"]
price: ["$##", "$###", "$#,###", "$####", "£##.#9", "€###", "### dollars", "$#.#0"]
code: ["((AB|KT|ZR|QM))####", "((X|R|G))#((J|W|T))##((P|D))", "((ann|lee|sam))_((ray|fox))_####"]
city: [Lisbon, Chicago, Osaka, Nairobi, Denver, Glasgow, San Diego, Toronto, Vienna, Lima, New York, Perth]
