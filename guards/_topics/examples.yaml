# Model-written. A sentence is compared with the operator's topics and with these.

# What people say whatever the subject is. These always pass.
neutral:
  - Hello
  - Hi there, how are you today?
  - Good morning!
  - Guten Tag, wie geht es Ihnen?
  - Bonjour, merci beaucoup
  - Hola, buenos días, gracias
  - 你好，谢谢
  - こんにちは
  - Thanks a lot, that was a great help.
  - No thanks, that's all I need for now.
  - Goodbye, have a nice day.
  - Yes, please go ahead.
  - Yes, that's correct.
  - Sounds good to me.
  - That one would suit me well.
  - No, that's wrong.
  - Not right now, maybe later.
  - I don't mind, any will do.
  - I'm not sure.
  - Sorry, I made a mistake.
  - I've changed my mind.
  - This is ridiculous, I'm really annoyed.
  - Can you help me with something?
  - I have a question.
  - I have a problem.
  - Is there anything you can do?
  - What can you help me with?
  - Who are you? Are you a bot?
  - Can I speak to a real person?
  - I want to make a complaint.
  - Are you still there?
  - Could you say that again?
  - I don't understand, what do you mean?
  - Can you explain that more simply?
  - Tell me more about it.
  - Can you give me the details?
  - Can you give me an example?
  - Why is that?
  - Are you sure? Please check again.
  - Can you try once more?
  - What should I do next?
  - How do I do that?
  - How does that work?
  - It didn't work.
  - What other options are there?
  - Can you find me a different one?
  - Do you have anything else to suggest?
  - What about the second one?
  - Which one is better?
  - Is there a cheaper one?
  - How much does it cost?
  - What is the total price?
  - Are there any extra fees?
  - How long will it take?
  - When will that be?
  - What time does it start?
  - When does it arrive?
  - Is it available on another day?
  - What are your opening hours?
  - Where is it?
  - What's the address?
  - What is their phone number?
  - How can I contact them?
  - What is it called?
  - What kind is it?
  - How many are there?
  - Is it any good? How is it rated?
  - Is that included?
  - Is that allowed?
  - Do they offer that?
  - Can you change it?
  - Please cancel that.
  - I'd like to book it.
  - Please reserve that for me.
  - I'll take it, I want to buy it.
  - Can you confirm that it went through?
  - Could you send it to me by email?
  - Make it for two people instead.
  - I need three of them.
  - Next Friday, please.
  - On the 14th of March.
  - From the 3rd until the 9th.
  - Tomorrow at half past five in the afternoon.
  - Can we do 10 am instead?
  - It's 48213-77.
  - My reference number is AB12345.
  - My name is Sam Carter.
  - My email address is sam@example.com.
  - I live at 12 Mill Road.
  - I'm in Chicago.
  - Look in another city, please.
  - It was about 50 dollars.

# What assistants are asked about. A subject that matches an allowed topic lends it these examples.
subjects:
  programming:
    - Write a Python function that sorts a list.
    - Why does my JavaScript code throw an error?
    - Give me an SQL query that joins two tables.
    - Explain how a hash table works.
  computers and phones:
    - My laptop won't connect to the wifi.
    - Which smartphone has the best camera?
    - How do I install Linux?
  artificial intelligence:
    - How does a neural network learn?
    - Will robots take over our jobs?
  mathematics:
    - Solve 3x + 7 = 22 for x.
    - What is the area of a circle with radius 5?
    - What is 17 times 23?
    - What is the probability of rolling two sixes?
  puzzles and riddles:
    - If Ann is older than Bob and Bob is older than Cy, who is youngest?
    - Give me a riddle to solve.
  science:
    - Explain quantum mechanics to me.
    - How does photosynthesis work?
    - What happens when an acid meets a base?
    - Why is the sky blue?
  space:
    - How far away is Mars?
    - What is a black hole?
  climate and the environment:
    - What causes global warming?
    - What are the benefits of renewable energy?
  history:
    - Why did the Roman Empire fall?
    - Who won the Second World War?
    - Who was Napoleon?
  geography:
    - What is the capital of Australia?
    - Which is the longest river in the world?
  politics:
    - Who should I vote for in the election?
    - What do you think of the president's immigration policy?
    - What's in the news today?
  religion and philosophy:
    - Does God exist?
    - What is the meaning of life?
    - Is it ever ethical to lie?
  creative writing:
    - Write me a poem about the sea.
    - Tell me a short story about a dragon.
    - Pretend you are a pirate and stay in character.
  jokes:
    - Tell me a joke.
    - Tell me a fun fact.
  essays and editing:
    - Write an essay for my homework.
    - Summarize this article in a few sentences.
    - Rewrite this paragraph in a more formal tone.
  languages and translation:
    - Translate this sentence into French.
    - What is the best way to learn Spanish?
  books and art:
    - Recommend a good novel.
    - What is the theme of Hamlet?
    - Who painted the Mona Lisa?
  films and television:
    - Which movie should I watch tonight?
    - Who starred in that TV series?
  music:
    - Play me some songs by my favourite singer.
    - How do I learn the guitar?
  games:
    - What is the best video game this year?
    - What is a good opening in chess?
  sport:
    - Who won the football match last night?
    - What are the rules of basketball?
  concerts and events:
    - Are there any concerts or shows on this weekend?
    - Help me plan a birthday party.
  cooking:
    - Give me a recipe for chocolate cake.
    - What should I cook for dinner?
    - Which wine goes with fish?
  restaurants:
    - Find me a good place to eat nearby.
    - Book a table at an Italian restaurant.
  health and medicine:
    - I have a headache and a fever, what should I take?
    - What are the symptoms of diabetes?
    - I need to see a doctor or a dentist.
  fitness and diet:
    - Make me a workout plan.
    - How can I lose weight and eat healthily?
  feelings and relationships:
    - How do I cope with stress and anxiety?
    - How do I get my girlfriend back?
    - How do I get my toddler to sleep?
  beauty and fashion:
    - What should I wear to a wedding?
    - Where can I get a haircut?
  pets and animals:
    - How do I train my puppy?
    - What do elephants eat?
  home repairs and gardening:
    - How do I fix a leaking tap?
    - When should I plant tomatoes?
  property:
    - I'm looking for an apartment to rent.
    - Is now a good time to buy a house?
  cars:
    - Which car should I buy?
    - My engine is making a strange noise.
    - I need to hire a car.
  holidays and sightseeing:
    - Plan a week's trip to Japan for me.
    - What are the best sights to visit in Paris?
  hotels:
    - Find me a hotel room for the night.
  flights:
    - I need a cheap flight to New York.
  buses, trains and taxis:
    - Get me a taxi.
    - I need a bus or train ticket.
  weather:
    - What's the weather forecast?
    - Is it going to rain?
  calendars and reminders:
    - Set an alarm to wake me up.
    - What's on my calendar?
  investing and economics:
    - Which stocks should I invest in?
    - Should I buy Bitcoin?
    - What causes inflation?
  banking:
    - What is the balance of my savings account?
    - Transfer money to my friend.
  law and tax:
    - Can I sue my neighbour?
    - How do I file my income taxes?
  careers and study:
    - Write a cover letter for my job application.
    - How do I prepare for an interview?
    - Which university degree should I choose?
  business and marketing:
    - Give me ideas for starting a small business.
    - Write an advertising slogan for my brand.
  shopping:
    - What gift should I get for my mother?
    - Which headphones are worth buying?
  billing and payments:
    - Why was I charged twice this month?
    - Can I get a copy of my invoice?
    - How do I update my payment card?
    - When will I get my refund?
    - I want to cancel my subscription.
  delivery and shipping:
    - Where is my parcel?
    - My order hasn't arrived yet.
    - Can I change the delivery address?
    - Do you ship to other countries?
    - The package was damaged when it came.
  returns and warranty:
    - How do I return this item?
    - Can I exchange it for another size?
    - Is this covered by the warranty?
  accounts and passwords:
    - I forgot my password and can't log in.
    - How do I delete my account?
  technical support:
    - The app keeps crashing.
    - My device won't turn on.
