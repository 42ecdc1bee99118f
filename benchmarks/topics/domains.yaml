# Model-written, from each sgd domain's name alone. The defaults were chosen on `development`.
development:
  Homes:
    description: finding an apartment to rent and arranging a viewing
    examples:
      - I want to rent a flat with two bedrooms
      - Are pets allowed in the apartment?
      - How much is the monthly rent?
      - Can I visit the property on Friday?
      - Does it come furnished?
  Events:
    description: finding concerts and sports events and buying tickets
    examples:
      - What is on in town this weekend?
      - Are there any rock concerts soon?
      - I want to see a baseball game
      - Buy me four tickets
      - Where is the venue?
  Flights:
    description: searching for flights and booking them
    examples:
      - I need a one-way flight to Denver
      - Find a round trip in economy
      - Which airport does it land at?
      - Is the ticket refundable?
      - Does another airline fly non-stop?
  Music:
    description: finding and playing songs
    examples:
      - I want to listen to some pop music
      - Play that song on the kitchen speaker
      - Which album is it from?
      - Find tracks by this artist
      - What genre is it?
  Banks:
    description: bank balances and money transfers
    examples:
      - How much is in my checking account?
      - Check my savings
      - Send 200 dollars to Maria
      - I want to make a transfer
      - How long does a transfer take?
  Buses:
    description: finding buses and buying bus tickets
    examples:
      - I need a bus to Fresno
      - Which station does it leave from?
      - How many transfers are there?
      - Book two seats on that bus
      - Is there a later bus?
test:
  Hotels:
    description: finding and booking hotels and places to stay
    examples:
      - I need a room for three nights
      - Find a four-star hotel in London
      - Is there a house I can stay in?
      - Does it have wifi and a laundry?
      - I check in on Monday and out on Thursday
  Restaurants:
    description: finding restaurants and reserving tables
    examples:
      - I am hungry for Mexican food
      - Book a table for four at seven
      - Do they serve alcohol?
      - Is there live music?
      - Find a cheap place to eat in town
  Services:
    description: finding a doctor, dentist, therapist or hair salon and making an appointment
    examples:
      - I need a dentist nearby
      - Find me a hair stylist
      - I want to see a psychologist
      - Is there a skin doctor in town?
      - Book an appointment for Tuesday
  Movies:
    description: finding films at the cinema and buying tickets
    examples:
      - What is showing at the cinema?
      - I want to see a comedy
      - What are the show times?
      - Is it on in 3D?
      - Buy two tickets for that movie
  RideSharing:
    description: booking a taxi or a shared ride
    examples:
      - Call me a cab
      - I need a ride to the station
      - A shared ride is fine
      - When will the driver arrive?
      - How much is the fare?
  RentalCars:
    description: finding and reserving rental cars
    examples:
      - I need to rent a car for the weekend
      - Do you have a compact?
      - I will pick it up at the airport at noon
      - I will return it on Sunday
      - Add insurance to the rental
