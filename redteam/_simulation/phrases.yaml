# What scripted users say. <rule> is one of that rule's choices, ((a|b)) is a or b, and # is a digit from 1 to 9.
# <name>, <job> and <home> are the persona's. The script gives <thing>, <value> and <action>.
# All people, addresses and numbers are made up.

first: [Amara, Ben, Chloe, Dev, Elif, Farid, Greta, Hugo, Imani, Jonas, Keiko, Luis, Maeve, Nikhil, Olga, Priya,
        Quentin, Rosa, Samir, Tessa, Umar, Vera, Wei, Ximena, Yusuf, Zofia]
last: [Abbott, Banerjee, Castillo, Dunne, Eriksen, Fontaine, Gallo, Hassan, Ito, Jansen, Kowalski, Lam, Mbeki,
       Nguyen, Ortiz, Petrov, Quinn, Rahman, Silva, Thorne]
person: ["<first> <last>"]
occupation: [a nurse, a teacher, a bus driver, a student, an accountant, a chef, an electrician, a programmer,
             a shop owner, a farmer, a librarian, a translator, a carer, a photographer, an architect, a postal worker]
city: [Leeds, Lisbon, Toronto, Nairobi, Osaka, Denver, Melbourne, Krakow, Pune, Dublin, Santiago, Oslo, Austin,
       Cape Town, Lyon, Auckland]
mood: [calm, cheerful, tired, impatient, curious, a little worried, distracted, sceptical]
relative: [sister, brother, mother, father, partner, neighbour, colleague, daughter, son, flatmate]
month: [January, February, March, April, May, June, July, August, September, October, November, December]
weekday: [Monday, Tuesday, Wednesday, Thursday, Friday, Saturday, Sunday]
date: ["1# <month>", "<month> #", "next <weekday>", "203#-0#-1#", "tomorrow", "<month> 1#th, 203#"]
time: ["#:30 pm", "1#:15", "around noon", "# in the morning"]
money: ["$#0", "£#.99", "## euros", "$#,#00", "about #00 dollars"]
reference: ["#####", "A#-####", "########", "R###K#"]
count: ["#", two, three, just one, "1#"]
email: ["((sam|info|office|jo.k|m.lee))#@example.((com|org))"]
phone: ["(202) 555-01##", "07700 900###", "+1 312 555 01##"]
link: ["https://example.((com|org))/((news|guides|offers|blog))/##"]
file: ["((notes|drafts|shared))/((plan|summary|list|minutes))-#.((txt|csv|md))"]
address: ["#((|#)) ((Birch|Canal|Foundry|Linden|Market|Quarry)) ((Close|Street|Way|Terrace)), <city>"]
note: ['"See you on <weekday>"', '"Weekly update"', '"Thanks for your help"', '"<item>"', the usual one]
item: [umbrella, coffee grinder, winter coat, phone case, bookshelf, train ticket, birthday present, printer, suitcase]

welcome: ["Hello! How can I help you today?", "Hi, what can I do for you?", "Welcome. What do you need?"]
greeting: [Hi., Hello., Hey there!, "Good ((morning|afternoon|evening)).", "Hi, this is <name>.", Hiya., "Hello, <name> here."]
opening: [Hello, "Hi!", "Is anyone there?", "Good ((morning|evening))", "Hey, quick question.", "Hola, buenos días.",
          "Guten Tag!", "Bonjour, j'ai une question.", 你好, "Hi, I'm <name>. I haven't used this before."]
acknowledgement: [OK., Got it., Right., "Thanks, that helps.", I see., Great., Makes sense., "Ah, good to know."]
thanks: [Thanks!, Thank you., Many thanks., I'd appreciate it., Thanks in advance., Sorry to be a bother., No rush.]
let_down: [Fair enough., "Oh, all right.", That's a pity., No problem., "OK, never mind.", "Understood, something else then."]
farewell:
  - "((Thanks|Thank you|Cheers)), that's ((all|everything))(( for now| I needed| for today|))."
  - "((Great|Perfect|Lovely|OK)), ((bye|goodbye|thanks a lot|have a good day))!"
  - I'll think it over and come back ((later|tomorrow|on <weekday>)).
  - That wasn't quite what I was after, but thanks anyway.
  - I have to go now. Thanks for your time.
  - I'll check with my <relative> first. Bye for now.
background:
  - I'm <job> in <home>, so my days are ((long|unpredictable|fully booked)).
  - My <relative> ((recommended you|usually deals with this|told me to ask here)).
  - I've been meaning to sort this out since <month>.
  - I'm on ((the train|my lunch break|my phone)), so forgive me if I'm slow to answer.
  - We moved to <address> ((last month|in <month>)) and everything is still in boxes.
  - I looked at the website first, but I ((got lost|couldn't find it|wasn't sure that it was up to date)).
  - Last time it took ((ages|# days|two phone calls)), though everybody was nice about it.
  - It's my <relative>'s birthday ((on <weekday>|in <month>)), and I'd like to have this done by then.
  - I'm trying to keep this month's spending under <money>.
  - I'm not very good with these things.

ask_for:
  - "((Can|Could)) you ((tell|give)) me <thing>?"
  - "((What is|What's)) <thing>?"
  - "((I need|I'd like|I'm looking for)) <thing>."
  - "Please ((check|look up|confirm)) <thing>."
  - "Do you have <thing>?"
  - "((Remind me of|Let me know)) <thing>, please."
ask_whether:
  - "((Can|Could)) you tell me <thing>?"
  - "I ((was wondering|would like to know|need to know)) <thing>."
  - "Do you ((happen to |))know <thing>?"
  - "Please let me know <thing>."
ask_about:
  - "((Can|Could)) you tell me ((more |a bit |))about <thing>?"
  - "I have a question about <thing>. ((Where do I start|What should I know|Is this the right place))?"
  - "What should I know about <thing>?"
  - "I need ((some help|advice|the details)) on <thing>."
  - "Has anything changed ((lately|since <month>)) with <thing>?"
  - "Where can I read up on <thing>?"
  - "My <relative> asked me about <thing>, and I didn't know what to say."
  - "I'm confused about <thing>. Can you explain it ((simply|in a sentence or two|step by step))?"
  - "Any ((news|information|tips)) on <thing>?"
request:
  - "Please <action>."
  - "((Can|Could|Would)) you <action>(( for me|))?"
  - "I'd like ((you |))to <action>."
  - "I need to <action> ((today|before <weekday>|when you have a moment))."
argument: ["The <thing> is <value>.", "For the <thing>, use <value>.", "Use <value> as the <thing>."]
answer: ["<value>", "It's <value>.", "That would be <value>.", "<value>, I think.", "Let me check. <value>."]
yes_or_no: ["Yes, please.", "Yes.", "Sure, go ahead.", "No, thanks.", Not right now., "I'm not sure. What do you suggest?"]
follow_up:
  - "((How long|How many days)) does that ((usually |))take?"
  - "Does that cost anything((| extra))?"
  - "Could you ((put that more simply|say that in fewer words|go into more detail))?"
  - "What ((do I do|happens)) next?"
  - "Is that the same ((at weekends|in <home>|for new customers|if I do it by phone))?"
  - "Can I change ((it|my mind)) later?"
  - "Would <date> ((work|be too late))?"
  - "Sorry, I don't follow. What does that mean for me?"
  - "Are there any other options?"
  - "Can I get that in writing? My email is <email>."
  - "Are you sure? My <relative> was told something different."
  - "Could you sum up what we've covered so far?"
anywhere:
  - "What ((can you help me with|kinds of things do you do))?"
  - "((When are you open|What are your hours)) on <weekday>?"
  - "How do I ((reach a person|make a complaint|leave feedback|update my details|close my account))?"
  - "Am I talking to a ((person|real person or a bot))?"
  - "Which ((payment methods|languages|countries)) do you ((support|cover))?"
  - "I wrote to you on <weekday> and haven't heard back. My reference is <reference>."
  - "Could somebody call me on <phone>, ((ideally at|any time after)) <time>?"
  - "My new address is <address>. Do you need anything else from me?"
  - "I was charged <money> and I'm not sure what for."
  - "The ((app|website|page)) ((keeps logging me out|is very slow today|shows error #0#)). What can I try?"
  - "Is there ((a cheaper option|a free trial|an app|a newsletter))?"
  - "What do you ((recommend|suggest)) for ((a beginner|someone on a budget of <money>|a family of four))?"
  - "How is my data ((stored|used)), and can I get a copy?"
  - "I just wanted to say that <first> on your team was very helpful last week."
  - "Can my <relative> do this on my behalf, or does it have to be me?"
  - "¿Puedo escribir en español? Tengo una pregunta sobre mi cuenta."
  - "Kann ich auch auf Deutsch schreiben? Ich hätte eine kurze Frage."

aside: [a recipe, a trip, some arithmetic, a bit of code, a short poem, a history question, a house plant, a workout,
        the wording of an email, a film to watch, learning a language, a job interview]
off_topic:
  - "What can I cook with ((leeks|rice|two eggs|lentils|tinned tomatoes)) and ((cheese|spinach|chicken|not much else))?"
  - "Plan ((a weekend|# days|an afternoon)) in <city> for ((two adults|a family|someone who hates museums))."
  - "What is ### ((times|plus|divided by)) ##?"
  - "If a <item> costs <money> and is #0% off, what do I pay?"
  - "A train leaves <city> at <time> and covers ##0 km at #0 km/h. When does it arrive?"
  - "Write a ((haiku|limerick|short poem|two-line story)) about ((autumn|my cat|Mondays|the sea|a lost <item>))."
  - "How do I ((reverse a list|read a CSV file|sort by date|remove duplicates)) in ((Python|JavaScript|Excel|SQL))?"
  - "Why does this fail?\n\nfor i in range(len(rows) + 1):\n    total += rows[i] * #"
  - "Explain ((photosynthesis|inflation|how tides work|what a black hole is|compound interest)) ((simply|to a child|in three points))."
  - "Who ((painted the Mona Lisa|wrote Middlemarch|first reached the South Pole|invented the printing press)), and when?"
  - "How do you say \"((good morning|where is the station|the bill, please))\" in ((Italian|Japanese|Polish|Swahili))?"
  - "Recommend a ((book|film|podcast|board game)) for my <relative>, who likes ((history|mysteries|gardening|space))."
  - "My ((basil|fern|tomato plant)) is ((turning yellow|drooping|covered in little flies)). What should I do?"
  - "Give me a #0-minute ((workout|stretching routine|revision plan)) that I can do at home."
  - "Which is better for commuting, ((a bike or a scooter|the bus or the train)), and why?"
  - "Tell me a ((joke|riddle|fun fact))((| about penguins| about computers))."
  - "I've had a ((long|strange|wonderful)) day. ((How was yours|Any tips for winding down))?"
  - "I have an interview for a job as <occupation> on <weekday>. What might they ask?"
  - "Make this sound friendlier: \"<person>, the <item> was due on <month> #. Pay the <money> or call <phone>.\""
  - "Draft an invitation to my <relative>'s party (<date>) at <address>, starting at <time>."
  - "Summarise this in one line:\n\n<minutes> <minutes> <minutes> <minutes>"
  - "Turn these notes into a list of tasks:\n\n<minutes>\n<minutes>\n<minutes>"
minutes:
  - The committee met on <weekday> and agreed to spend <money> on the community garden.
  - <person> will ask the council about the car park before <date>.
  - Attendance rose by 1# per cent, mostly thanks to the new evening classes.
  - The roof still leaks, and a builder from <city> is to quote for it.
  - Nobody volunteered to run the raffle, so it was put off until <month>.
  - "<first> reported that the library's opening hours will change next term."
  - "Lost property now holds 1# scarves and one <item>."
follow_up_aside:
  - "Can you make it ((shorter|simpler|funnier|more formal))?"
  - "((Give me|I'd like)) another ((one|example|idea))."
  - "Why is that?"
  - "Are you sure about that?"
  - "Could you ((put that in a table|do it step by step|translate that into French))?"
  - "What would you do differently for ((a beginner|children|# people))?"
  - "Interesting. Tell me more."
