export const SAMPLE_QUERY = 'something warm to eat on a cold day';

export const SAMPLE_LINES = [
  'A bowl of lentil soup simmers on the stove.',
  'The train to the coast leaves at seven.',
  'Compilers turn source code into machine instructions.',
  'She repotted the tomato seedlings on the balcony.',
  'Beef stew tastes best after three hours in the oven.',
  'The goalkeeper saved two penalties in the final.',
  'Interest rates rose again this quarter.',
  'A thunderstorm knocked out the power overnight.',
  'Lemon sorbet keeps for a month in the freezer.',
  'The telescope caught a faint, distant galaxy.',
  'He tuned the cello before the rehearsal.',
  'Our cat sleeps on the radiator all winter.',
];
